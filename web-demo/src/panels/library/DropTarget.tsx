import { useState } from 'preact/hooks';
import { Icon } from '../../ui/Icon.tsx';
import { useWindowEvent } from '../../ui/useWindowEvent.ts';

const carriesFiles = (event: DragEvent) => event.dataTransfer?.types.includes('Files') ?? false;

/** Accepts files dropped anywhere in the window. */
export function DropTarget({ hint, onDrop }: { hint: string; onDrop: (files: File[]) => void }) {
  // Entering a child fires before leaving its parent, so count the two against each other.
  const [depth, setDepth] = useState(0);
  useWindowEvent('dragenter', (event) => carriesFiles(event) && setDepth((n) => n + 1));
  useWindowEvent('dragleave', () => setDepth((n) => Math.max(0, n - 1)));
  useWindowEvent('dragover', (event) => carriesFiles(event) && event.preventDefault());
  useWindowEvent('drop', (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    setDepth(0);
    onDrop([...(event.dataTransfer?.files ?? [])]);
  });
  if (depth === 0) return null;
  return (
    <div class="drop-target centred">
      <Icon name="upload" />
      {hint}
    </div>
  );
}
