const WINDOW_MS = 10_000;
/** Frames finish in bursts, so a shorter look says little. */
const SHORTEST_WINDOW_MS = 1000;

/** A running job's recent speed. */
export class Pace {
  private readonly samples: { done: number; atMs: number }[] = [];

  note(done: number, atMs: number): void {
    this.samples.push({ done, atMs });
    while ((this.samples[1]?.atMs ?? atMs) < atMs - WINDOW_MS) this.samples.shift();
  }

  get framesPerSec(): number | undefined {
    const [oldest, newest] = [this.samples[0], this.samples.at(-1)];
    if (!oldest || !newest || newest.done <= oldest.done) return undefined;
    const elapsedMs = newest.atMs - oldest.atMs;
    return elapsedMs < SHORTEST_WINDOW_MS ? undefined : (1000 * (newest.done - oldest.done)) / elapsedMs;
  }
}
