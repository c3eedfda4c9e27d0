import type { LiveSource } from '../../client/index.ts';
import type { Feed } from '../../state/live/feed.ts';
import type { Action } from '../../ui/useAction.ts';

/** What the parts of a source's page share. */
export interface SourceParts {
  source: LiveSource;
  feed: Feed;
  /** Shows a failure among the page's notices. */
  run: Action['run'];
}
