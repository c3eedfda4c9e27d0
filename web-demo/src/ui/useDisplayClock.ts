import { type ReadonlySignal, useSignal } from '@preact/signals';
import { useLayoutEffect } from 'preact/hooks';

/** `performance.now()`, changing once for each refresh of the display. */
export function useDisplayClock(): ReadonlySignal<number> {
  const nowMs = useSignal(performance.now());
  useLayoutEffect(() => {
    let request = requestAnimationFrame(function tick() {
      request = requestAnimationFrame(tick);
      nowMs.value = performance.now();
    });
    return () => cancelAnimationFrame(request);
  }, []);
  return nowMs;
}
