import { expect, test } from 'vitest';
import { FrameTimes } from '../src/client/index.ts';
import { FrameAxis } from '../src/state/player/frameAxis.ts';
import { Playhead } from '../src/state/player/playhead.ts';
import { Zoom } from '../src/state/player/zoom.ts';

const FRAMES = 1000;

function zoomAt(frame: number): Zoom {
  const playhead = new Playhead(new FrameTimes([...Array(FRAMES).keys()], FRAMES));
  playhead.seek(frame);
  return new Zoom(playhead);
}

test.each([0, 333, FRAMES - 1])('zooming keeps frame %i in view, and returns to the whole clip', (frame) => {
  const zoom = zoomAt(frame);
  while (zoom.canZoomIn.value) zoom.in();
  expect(new FrameAxis(zoom.range.value, 100).extentOf(frame, frame)).toBeDefined();
  while (zoom.canZoomOut.value) zoom.out();
  expect(zoom.range.value).toEqual({ first: 0, last: FRAMES - 1 });
});

test('the page turns only when the playhead leaves it, and stops at the end', () => {
  const zoom = zoomAt(0);
  zoom.in();
  zoom.reveal(499);
  expect(zoom.range.value.first).toBe(0);
  zoom.reveal(900);
  expect(zoom.range.value).toEqual({ first: 500, last: FRAMES - 1 });
});

test('a press finds the frame under it, and a span is cut to the view', () => {
  const axis = new FrameAxis({ first: 10, last: 19 }, 100);
  expect([-5, 9.9, 10, 100].map((x) => axis.frameAt(x))).toEqual([10, 10, 11, 19]);
  expect(axis.extentOf(0, 11)).toEqual({ x: 0, width: 20 });
  expect(axis.extentOf(20, 30)).toBeUndefined();
});
