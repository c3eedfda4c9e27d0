import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Mask } from '../../client/index.ts';
import { useSize } from '../../ui/useSize.ts';
import { drawMask, type MaskStyle } from './drawMask.ts';

const STYLES: Record<Mask['stage'] | 'preview', MaskStyle> = {
  preview: { fill: 'rgb(255 255 255 / 0.2)', outline: 'rgb(255 255 255 / 0.8)' },
  draft: { fill: 'rgb(0 110 255 / 0.35)', outline: '#d8f1ff', dashed: true },
  final: { fill: 'rgb(0 110 255 / 0.55)', outline: '#d8f1ff' },
};

export function MaskCanvas({ mask, isPreview }: { mask: Mask | undefined; isPreview: boolean }) {
  const ref = useRef<HTMLCanvasElement>(null);
  const size = useSize(ref).value;
  const look = mask && (isPreview ? 'preview' : mask.stage);
  // A layout effect runs before the next paint, so a mask never outlasts its frame.
  useLayoutEffect(() => {
    const context = ref.current?.getContext('2d');
    if (!context) return;
    // Setting the size also clears the canvas.
    context.canvas.width = Math.round(size.width * devicePixelRatio);
    context.canvas.height = Math.round(size.height * devicePixelRatio);
    if (mask && look) drawMask(context, mask, STYLES[look]);
  }, [mask, look, size]);
  return <canvas ref={ref} class="mask-canvas" data-mask={look ?? 'none'} />;
}
