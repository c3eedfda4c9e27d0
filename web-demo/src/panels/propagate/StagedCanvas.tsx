import type { Workspace } from '../../state/workspace/workspace.ts';
import { Canvas, type Size } from '../../ui/Canvas.tsx';
import { paintObject } from '../review/paintObject.ts';

/** Shows each staged object on the frames where it was pointed out. */
export function StagedCanvas({ media, playhead, propagator }: Workspace) {
  const paint = (context: CanvasRenderingContext2D, canvas: Size) =>
    propagator.staged.all.value.forEach(({ label, prompts }, index) => {
      const shown = prompts.find(({ prompt }) => prompt.frame === playhead.shownFrame.value);
      if (!shown) return;
      const colour = propagator.stagedColour(index);
      paintObject(context, shown.look, { caption: label, colour, canvas, scale: canvas.width / media.width });
    });
  return <Canvas class="staged-canvas" paint={paint} />;
}
