import type { Box, Position, TrackedObject } from '../../client/index.ts';
import { boxBetween, inside, type PictureSize } from '../../state/player/pointer.ts';

/** Which sides a drag takes along: -1 is the left or top, 1 the right or bottom. Neither moves the whole box. */
export interface Grip {
  across: -1 | 0 | 1;
  down: -1 | 0 | 1;
}

const areaOf = ([x0, y0, x1, y1]: Box) => (x1 - x0) * (y1 - y0);

/** The smallest, so that an object in front of a larger one can be reached. */
export function objectAt(objects: readonly TrackedObject[], at: Position): TrackedObject | undefined {
  return objects.filter(({ box }) => gripAt(box, at, 0)).sort((a, b) => areaOf(a.box) - areaOf(b.box))[0];
}

export function gripAt([x0, y0, x1, y1]: Box, { x, y }: Position, reachPx: number): Grip | undefined {
  const side = (low: number, high: number, at: number) => {
    if (at < low - reachPx || at > high + reachPx) return undefined;
    // A small box keeps a middle to move it by.
    const inwardPx = Math.min(reachPx, (high - low) / 4);
    return at <= low + inwardPx ? -1 : at >= high - inwardPx ? 1 : 0;
  };
  const [across, down] = [side(x0, x1, x), side(y0, y1, y)] as const;
  return across === undefined || down === undefined ? undefined : { across, down };
}

/** The box after a drag, kept within the picture. */
export function dragged([x0, y0, x1, y1]: Box, { across, down }: Grip, by: Position, picture: PictureSize): Box {
  if (across === 0 && down === 0) {
    const [width, height] = [x1 - x0, y1 - y0];
    const { x, y } = inside({ width: picture.width - width, height: picture.height - height }, x0 + by.x, y0 + by.y);
    return [x, y, x + width, y + height];
  }
  return boxBetween(
    inside(picture, across < 0 ? x0 + by.x : x0, down < 0 ? y0 + by.y : y0),
    inside(picture, across > 0 ? x1 + by.x : x1, down > 0 ? y1 + by.y : y1),
  );
}

export function cursorOf({ across, down }: Grip): string {
  const compass = `${['n', '', 's'][down + 1]}${['w', '', 'e'][across + 1]}`;
  return compass ? `${compass}-resize` : 'move';
}
