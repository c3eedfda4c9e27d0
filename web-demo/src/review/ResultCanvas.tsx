import type { Media } from '../client/index.ts';
import { Canvas, type Size } from '../ui/Canvas.tsx';
import { type LayerView, trackTitle } from './layerView.ts';
import { paintObject } from './paintObject.ts';

const NARROWEST_WITH_SCORES_PX = 480;

/** Painted within the report of a presented frame, so that the boxes and the picture change together. */
export function ResultCanvas({ media, view }: { media: Media; view: LayerView }) {
  const paint = (context: CanvasRenderingContext2D, canvas: Size) => {
    context.canvas.dataset.frame = String(view.result.value?.frame ?? 'none');
    const selected = view.selectedObject.value;
    const selectedLast = view.shownObjects.value.toSorted((a, b) => Number(a === selected) - Number(b === selected));
    for (const object of selectedLast) {
      const title = trackTitle({ ...object, name: view.tracksByNumber.value.get(object.track)?.name });
      paintObject(context, object, {
        caption:
          object.source === 'human' || canvas.width < NARROWEST_WITH_SCORES_PX
            ? title
            : `${title} · ${object.score.toFixed(2)}`,
        colour: view.colourOf(object),
        isSelected: object === selected,
        canvas,
        scale: canvas.width / media.width,
      });
    }
  };
  return <Canvas class="result-canvas" paint={paint} />;
}
