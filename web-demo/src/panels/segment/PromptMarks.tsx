import type { Box, Position, Prompt } from '../../client/index.ts';
import type { PictureSize } from '../../state/player/pointer.ts';
import { percent } from '../../ui/format.ts';

interface Props extends Prompt {
  media: PictureSize;
  crosshair?: Position;
}

export function PromptMarks({ media: { width, height }, points = [], box, crosshair }: Props) {
  const placed = ({ x, y }: Position) => ({ left: percent(x, width), top: percent(y, height) });
  const spanning = ([x0, y0, x1, y1]: Box) => ({
    ...placed({ x: x0, y: y0 }),
    width: percent(x1 - x0, width),
    height: percent(y1 - y0, height),
  });
  return (
    <>
      {box && <div class="prompt-box" style={spanning(box)} />}
      {points.map((point) => (
        <div key={point} class={`prompt-point ${point.label ? 'positive' : 'negative'}`} style={placed(point)}>
          {point.label ? '+' : '−'}
        </div>
      ))}
      {crosshair && <div class="crosshair" style={placed(crosshair)} />}
    </>
  );
}
