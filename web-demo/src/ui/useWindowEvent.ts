import { useLayoutEffect, useRef } from 'preact/hooks';

export function useWindowEvent<Type extends keyof WindowEventMap>(
  type: Type,
  handler: (event: WindowEventMap[Type]) => void,
): void {
  const latest = useRef(handler);
  latest.current = handler;
  useLayoutEffect(() => {
    const listener = (event: WindowEventMap[Type]) => latest.current(event);
    addEventListener(type, listener);
    return () => removeEventListener(type, listener);
  }, [type]);
}
