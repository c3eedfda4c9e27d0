import { useState } from 'preact/hooks';
import type { Media } from '../../client/index.ts';
import { isLibraryComplete, library } from '../../state/library/library.ts';
import { GrowingList } from '../../ui/GrowingList.tsx';
import { MediaCard } from './MediaCard.tsx';

const FEWEST_TO_FILTER = 20;

interface Props {
  onAnalyze: (media: Media) => void;
  onDelete: (media: Media) => void;
}

export function MediaGrid({ onAnalyze, onDelete }: Props) {
  // The browser's own search cannot find a card that is not drawn yet.
  const [filter, setFilter] = useState('');
  const wanted = filter.trim().toLowerCase();
  const matches = library.value.filter(({ name }) => name.toLowerCase().includes(wanted));
  return (
    <>
      {(library.value.length >= FEWEST_TO_FILTER || filter) && (
        <input
          class="media-filter"
          type="search"
          aria-label="Filter by name"
          placeholder="Filter by name"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      )}
      {matches.length === 0 && isLibraryComplete.value && <p class="muted">No name contains “{filter.trim()}”.</p>}
      <GrowingList key={wanted} class="media-grid" label="Media" items={matches}>
        {(media) => (
          <MediaCard key={media.id} media={media} onAnalyze={() => onAnalyze(media)} onDelete={() => onDelete(media)} />
        )}
      </GrowingList>
    </>
  );
}
