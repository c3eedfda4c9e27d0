/**
 * Starts speculative work once the user has lingered, and returns a function that calls it off.
 * Its failures are not shown: a click reports the same ones.
 */
export function afterDwell(dwellMs: number, work: (signal: AbortSignal) => Promise<unknown>): () => void {
  const abort = new AbortController();
  const timer = setTimeout(() => void work(abort.signal).catch(() => undefined), dwellMs);
  return () => {
    clearTimeout(timer);
    abort.abort();
  };
}
