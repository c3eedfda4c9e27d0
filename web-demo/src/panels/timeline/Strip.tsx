import { FrameAxis } from '../../state/player/frameAxis.ts';
import type { Workspace } from '../../state/workspace/workspace.ts';
import { type Size, Canvas } from '../../ui/Canvas.tsx';

interface Props extends Pick<Workspace, 'playhead' | 'zoom'> {
  paint: (context: CanvasRenderingContext2D, axis: FrameAxis, size: Size) => void;
  onPress?: (yPx: number) => void;
}

/** A drawing along the timeline. Pressing or dragging on it seeks. */
export function Strip({ playhead, zoom, paint, onPress }: Props) {
  const seek = (event: MouseEvent & { currentTarget: Element }) => {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    playhead.seek(new FrameAxis(zoom.range.value, width).frameAt(event.clientX - left));
  };
  const press = (event: MouseEvent & { currentTarget: Element }) => {
    seek(event);
    onPress?.(event.clientY - event.currentTarget.getBoundingClientRect().top);
  };
  return (
    <div
      class="strip"
      // Not `pointerdown`: a finger may only mean to scroll, and its tap comes as a mouse event too.
      onMouseDown={(event) => event.button === 0 && press(event)}
      onPointerDown={(event) => event.button === 0 && event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={(event) =>
        event.pointerType !== 'touch' && event.currentTarget.hasPointerCapture(event.pointerId) && seek(event)
      }
    >
      <Canvas paint={(context, size) => paint(context, new FrameAxis(zoom.range.value, size.width), size)} />
    </div>
  );
}
