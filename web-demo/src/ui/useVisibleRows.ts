import { useSignal } from '@preact/signals';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { useSize } from './useSize.ts';

/** For a scrolling list of equal rows, of which only those in view are drawn. It keeps row `revealed` in view. */
export function useVisibleRows(rowHeightPx: number, revealed: number) {
  const ref = useRef<HTMLDivElement>(null);
  const { height } = useSize(ref).value;
  const scrollTopPx = useSignal(0);
  useLayoutEffect(() => {
    const list = ref.current;
    if (!list || revealed < 0) return;
    const topPx = revealed * rowHeightPx;
    list.scrollTop = Math.min(topPx, Math.max(list.scrollTop, topPx + rowHeightPx - list.clientHeight));
  }, [revealed, height]);
  return {
    scroller: { ref, onScroll: () => (scrollTopPx.value = ref.current?.scrollTop ?? 0) },
    // One row more on each side gives the Tab key somewhere to go.
    start: Math.max(0, Math.floor(scrollTopPx.value / rowHeightPx) - 1),
    end: Math.ceil((scrollTopPx.value + height) / rowHeightPx) + 1,
  };
}
