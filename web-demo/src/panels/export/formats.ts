import type { ExportFormat } from '../../client/index.ts';

export interface Format {
  format: ExportFormat;
  name: string;
  holds: string;
}

export const FORMATS: Format[] = [
  { format: 'coco', name: 'COCO', holds: 'One JSON file, with boxes and masks' },
  { format: 'coco_polygons', name: 'COCO polygons', holds: 'The same, with masks as outlines' },
  { format: 'mot', name: 'MOT', holds: 'Tracks in MOTChallenge text' },
  { format: 'mot_gt', name: 'MOT ground truth', holds: 'A zip to score trackers against' },
  { format: 'yolo', name: 'YOLO', holds: 'A zip of pictures and labels' },
  { format: 'yolo_seg', name: 'YOLO segments', holds: 'The same, with masks as outlines' },
  { format: 'png', name: 'PNG masks', holds: 'A zip of palette pictures, as in DAVIS' },
  { format: 'mp4', name: 'MP4', holds: 'The video, with the overlay drawn in' },
  { format: 'jsonl', name: 'JSON Lines', holds: 'A line for each frame' },
  { format: 'csv', name: 'Frames CSV', holds: 'The boxes of each frame' },
  { format: 'tracks_csv', name: 'Tracks CSV', holds: 'A summary of each track' },
  { format: 'annotations_csv', name: 'Annotations CSV', holds: 'The annotated ranges' },
];

/** The server's messages name formats as programs do. */
export function withFormatNames(message: string): string {
  return FORMATS.reduce((text, { format, name }) => text.replaceAll(`\`${format}\``, name), message);
}
