import type { Media } from '../../client/index.ts';
import { type LayerView, trackTitle } from '../../state/review/layerView.ts';
import { Canvas, type Size } from '../../ui/Canvas.tsx';
import { paintObject, scoredCaption } from './paintObject.ts';

/** Painted within the report of a presented frame, so that the boxes and the picture change together. */
export function ResultCanvas({ media, view }: { media: Media; view: LayerView }) {
  const paint = (context: CanvasRenderingContext2D, canvas: Size) => {
    context.canvas.dataset.frame = String(view.result.value?.frame ?? 'none');
    const selected = view.selectedObject.value;
    const selectedLast = view.shownObjects.value.toSorted((a, b) => Number(a === selected) - Number(b === selected));
    for (const object of selectedLast) {
      const title = trackTitle({ ...object, name: view.tracksByNumber.value.get(object.track)?.name });
      paintObject(context, object, {
        caption: scoredCaption(title, object, canvas),
        colour: view.colourOf(object),
        isSelected: object === selected,
        canvas,
        scale: canvas.width / media.width,
      });
    }
  };
  return <Canvas class="result-canvas" paint={paint} />;
}
