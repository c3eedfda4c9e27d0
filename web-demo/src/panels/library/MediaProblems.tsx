import type { Media } from '../../client/index.ts';
import { Callout } from '../../ui/Callout.tsx';
import { asSentence } from '../../ui/format.ts';
import { FindFileButton } from './FindFileButton.tsx';

/** What is wrong with an item's file, or had to be assumed about it. */
export function MediaProblems({ media }: { media: Media }) {
  return (
    <>
      {media.missing && (
        <Callout tone="error">
          <p>The source file has moved or is gone.</p>
          <FindFileButton media={media} />
        </Callout>
      )}
      {media.warnings.map((warning) => (
        <Callout key={warning} tone="warning">
          {asSentence(warning)}
        </Callout>
      ))}
    </>
  );
}
