import type { Box, LiveObject, Position } from '../../client/index.ts';
import { inside, type PictureSize } from '../../state/player/pointer.ts';

/** Beyond this a velocity is a poor guess, and a box waits for the next result. */
const LONGEST_GUESS_SECS = 1;

/** Where an object should be `ageSecs` after its result, and how far its mask has to move to get there. */
export function predicted(
  { box, velocity, rle }: Pick<LiveObject, 'box' | 'velocity' | 'rle'>,
  ageSecs: number,
  picture: PictureSize,
): { box: Box; maskShift: Position } {
  const secs = Math.max(-LONGEST_GUESS_SECS, Math.min(LONGEST_GUESS_SECS, ageSecs));
  const [left, top, right, bottom] = velocity.map((pxPerSec) => pxPerSec * secs) as Box;
  const maskShift = { x: (left + right) / 2, y: (top + bottom) / 2 };
  // A mask keeps its shape, so its box does. So does a box whose sides would cross.
  const isRigid = rle !== undefined || box[0] + left >= box[2] + right || box[1] + top >= box[3] + bottom;
  const [near, far] = isRigid
    ? [maskShift, maskShift]
    : [
        { x: left, y: top },
        { x: right, y: bottom },
      ];
  const from = inside(picture, box[0] + near.x, box[1] + near.y);
  const to = inside(picture, box[2] + far.x, box[3] + far.y);
  return { box: [from.x, from.y, to.x, to.y], maskShift };
}
