import { http } from '../app/server.ts';
import type { ExportFormat, Layer } from '../client/index.ts';
import { currentJobOf } from '../jobs/jobs.ts';
import { Callout } from '../ui/Callout.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { Icon } from '../ui/Icon.tsx';

const FORMATS: { format: ExportFormat; name: string; holds: string }[] = [
  { format: 'coco', name: 'COCO', holds: 'One JSON file, with boxes and masks' },
  { format: 'coco_polygons', name: 'COCO polygons', holds: 'The same, with masks as outlines' },
  { format: 'mot', name: 'MOT', holds: 'Tracks in MOTChallenge text' },
  { format: 'yolo', name: 'YOLO', holds: 'A zip of pictures and labels' },
  { format: 'yolo_seg', name: 'YOLO segments', holds: 'The same, with masks as outlines' },
  { format: 'png', name: 'PNG masks', holds: 'A zip of palette pictures, as in DAVIS' },
  { format: 'mp4', name: 'MP4', holds: 'The video, with the overlay drawn in' },
  { format: 'jsonl', name: 'JSON Lines', holds: 'A line for each frame' },
  { format: 'csv', name: 'Frames CSV', holds: 'The boxes of each frame' },
  { format: 'tracks_csv', name: 'Tracks CSV', holds: 'A summary of each track' },
  { format: 'annotations_csv', name: 'Annotations CSV', holds: 'The annotated ranges' },
];

export function ExportDialog({ layer, onClose }: { layer: Layer; onClose: () => void }) {
  return (
    <Dialog title={`Export ${layer.name}`} onClose={onClose}>
      <p class="muted">Edits are applied, and excluded ranges are left out. The viewer's filters do not apply.</p>
      {currentJobOf(layer.id) && (
        <Callout tone="warning">
          This layer's job has not finished. An export holds only the frames done so far.
        </Callout>
      )}
      <ul class="export-formats">
        {FORMATS.map(({ format, name, holds }) => (
          <li key={format}>
            <a class="row" href={http.urls.export(layer.id, format)} download>
              <strong>{name}</strong>
              <span class="muted grow">{holds}</span>
              <Icon name="download" />
            </a>
          </li>
        ))}
      </ul>
    </Dialog>
  );
}
