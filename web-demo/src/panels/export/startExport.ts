import { type ExportFormat, type ExportOptions, hasCode } from '../../client/index.ts';
import { http } from '../../state/server/server.ts';
import { asSentence, messageOf } from '../../ui/format.ts';
import { withFormatNames } from './formats.ts';

export interface Refusal {
  message: string;
  /** It would start without the objects that have no mask. */
  canSkipBoxes: boolean;
}

const NEEDS_MASKS = 'This format holds only masks, and there are objects that have just a box.';

async function wouldStartWithoutBoxes(layer: string, format: ExportFormat, options: ExportOptions): Promise<boolean> {
  if (format !== 'yolo_seg' || options.boxes) return false;
  return http.checkExport(layer, format, { ...options, boxes: 'skip' }).then(
    () => true,
    () => false,
  );
}

/** Starts the download, or else gives the reason why the server refuses it. */
export async function startExport(
  layer: string,
  format: ExportFormat,
  options: ExportOptions,
): Promise<Refusal | undefined> {
  try {
    await http.checkExport(layer, format, options);
  } catch (error) {
    const canSkipBoxes =
      hasCode(error, 'conflict', 'bad_request') && (await wouldStartWithoutBoxes(layer, format, options));
    return { canSkipBoxes, message: canSkipBoxes ? NEEDS_MASKS : asSentence(withFormatNames(messageOf(error))) };
  }
  // An empty name leaves the naming to the server.
  Object.assign(document.createElement('a'), { href: http.urls.export(layer, format, options), download: '' }).click();
}
