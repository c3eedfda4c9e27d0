const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 8_000;

/** The wait before another attempt. Jitter keeps a restarted server's clients from all returning at once. */
export function backOffMs(earlierFailures: number): number {
  return Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** earlierFailures) * (0.5 + Math.random() / 2);
}
