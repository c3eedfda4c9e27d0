import { type ReadonlySignal, useSignal } from '@preact/signals';
import type { RefObject } from 'preact';
import { useLayoutEffect } from 'preact/hooks';

/** Whether any of an element is scrolled into view. */
export function useInView(ref: RefObject<HTMLElement>): ReadonlySignal<boolean> {
  const isInView = useSignal(false);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver((entries) => (isInView.value = entries.at(-1)?.isIntersecting ?? false));
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return isInView;
}
