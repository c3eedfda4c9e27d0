import type { ComponentChildren } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';

/** More than the largest screen holds. */
const STEP = 120;

function ShowMore({ onShow }: { onShow: () => void }) {
  const ref = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && onShow());
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, [onShow]);
  return (
    <button ref={ref} type="button" onClick={onShow}>
      Show more
    </button>
  );
}

interface Props<T> {
  class: string;
  label: string;
  items: T[];
  children: (item: T, index: number) => ComponentChildren;
}

/** Draws the start of a long list, and more as its end is scrolled into view. Drawing thousands takes seconds. */
export function GrowingList<T>({ class: className, label, items, children: draw }: Props<T>) {
  const [count, setCount] = useState(STEP);
  return (
    <>
      <ul class={className} aria-label={label}>
        {items.slice(0, count).map(draw)}
      </ul>
      {items.length > count && <ShowMore onShow={() => setCount(count + STEP)} />}
    </>
  );
}
