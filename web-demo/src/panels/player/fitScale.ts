/** Within every browser's limit on canvas size, and sharp on any screen. */
const LONGEST_SIDE_PX = 3840;

/** The factor that shrinks a huge picture to a size worth showing; 1 for all others. */
export function fitScale(widthPx: number, heightPx: number): number {
  return Math.min(1, LONGEST_SIDE_PX / Math.max(widthPx, heightPx));
}
