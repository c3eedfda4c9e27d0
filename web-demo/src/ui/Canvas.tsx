import { effect } from '@preact/signals';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { useSize } from './useSize.ts';

export interface Size {
  width: number;
  height: number;
}

export const CANVAS_FONT = '12px system-ui, sans-serif';

/** A colour of the style sheet, such as `muted`. */
export function themeColour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

interface Props {
  class?: string;
  /** Draws in CSS pixels. It runs again, at once, when a signal that it read changes. */
  paint: (context: CanvasRenderingContext2D, size: Size) => void;
}

/** Fills its positioned parent, at the screen's resolution. */
export function Canvas({ paint, class: className = '' }: Props) {
  const ref = useRef<HTMLCanvasElement>(null);
  const size = useSize(ref);
  useLayoutEffect(
    () =>
      effect(() => {
        const { width, height } = size.value;
        const context = ref.current?.getContext('2d');
        if (!context || width === 0) return;
        const backing = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
        const { canvas } = context;
        if (canvas.width !== backing.width || canvas.height !== backing.height) Object.assign(canvas, backing);
        context.save();
        context.scale(backing.width / width, backing.height / height);
        context.clearRect(0, 0, width, height);
        context.font = CANVAS_FONT;
        context.textBaseline = 'middle';
        paint(context, { width, height });
        context.restore();
      }),
    [paint],
  );
  return <canvas ref={ref} class={`filling ${className}`} aria-hidden="true" />;
}
