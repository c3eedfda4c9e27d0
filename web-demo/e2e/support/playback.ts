import type { Page } from '@playwright/test';

/** Plays up to a frame, and lists each presented frame that had another's results drawn over it. */
export async function playAndListMismatches(page: Page, lastFrame: number, framesPerSecond: number): Promise<string[]> {
  const mismatches = page.locator('video').evaluate(
    async (video: HTMLVideoElement, { lastFrame, framesPerSecond }) => {
      const found: string[] = [];
      for (let frame = 0; frame < lastFrame;) {
        const secs = await new Promise<number>((resolve) =>
          video.requestVideoFrameCallback((_, shown) => resolve(shown.mediaTime)),
        );
        frame = Math.round(secs * framesPerSecond);
        // Other callbacks for this frame may still be due; all run before the paint.
        await new Promise(requestAnimationFrame);
        const drawn = document.querySelector<HTMLElement>('.result-canvas')?.dataset.frame;
        if (drawn !== String(frame)) found.push(`${drawn} over ${frame}`);
      }
      return found;
    },
    { lastFrame, framesPerSecond },
  );
  await page.keyboard.press('Space');
  return mismatches;
}
