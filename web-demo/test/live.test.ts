import { describe, expect, test, vi } from 'vitest';
import type { LivePicture } from '../src/client/index.ts';
import { predicted } from '../src/panels/live/motion.ts';
import { newestOnly } from '../src/panels/live/newestOnly.ts';
import { FrameSender } from '../src/state/camera/frameSender.ts';
import { CountHistory, HISTORY_SECS } from '../src/state/live/countHistory.ts';

const settle = () => new Promise((resolve) => setImmediate(resolve));

test('a sender keeps two frames unanswered, skips the rest, and goes on after a failure', async () => {
  const sent: { picture: LivePicture; reject: (error: Error) => void }[] = [];
  const onError = vi.fn();
  const sender = new FrameSender<number>({
    encode: (byte) => Promise.resolve(Uint8Array.of(byte)),
    send: (picture) => new Promise((_, reject) => sent.push({ picture, reject })),
    onError,
  });
  for (const index of [0, 1, 2, 3, 4, 5]) {
    if (index === 4) sent[0]?.reject(new Error('not a JPEG'));
    await settle();
    sender.offer(index, index / 10);
  }
  await settle();
  expect(sent.map(({ picture: { frame, time, image } }) => [frame, time, ...image])).toEqual([
    [0, 0, 0],
    [1, 0.1, 1],
    [2, 0.4, 4],
  ]);
  expect(onError).toHaveBeenCalledOnce();
});

test('pictures that come during a decoding give way to the newest, even if it fails', async () => {
  const decoded: number[] = [];
  const show = newestOnly((picture: number) => Promise.reject(new Error(String(decoded.push(picture)))));
  [1, 2, 3, 4].forEach(show);
  await settle();
  expect(decoded).toEqual([1, 4]);
});

describe('a predicted box', () => {
  const picture = { width: 640, height: 400 };
  const box = [100, 100, 200, 200] as [number, number, number, number];

  test('moves each side, for a second at most, and stays in the picture', () => {
    expect(predicted({ box, velocity: [10, 0, 30, -20] }, 0.5, picture).box).toEqual([105, 100, 215, 190]);
    expect(predicted({ box, velocity: [-150, 0, -150, 0] }, 4, picture).box).toEqual([0, 100, 50, 200]);
  });

  test('keeps its size around a mask, and rather than turn inside out', () => {
    const rle = { size: [400, 640] as [number, number], counts: '' };
    expect(predicted({ box, velocity: [10, 0, 30, 0], rle }, 1, picture)).toEqual({
      box: [120, 100, 220, 200],
      maskShift: { x: 20, y: 0 },
    });
    expect(predicted({ box, velocity: [80, 0, -80, 0] }, 1, picture).box).toEqual(box);
  });
});

test('counts keep each second’s peak of detections, bridge a slow detector but not an outage, and expire', () => {
  const history = new CountHistory();
  const cats = (count: number) => Array.from({ length: count }, () => ({ label: 'cat' }));
  history.note(cats(2), 1000.1);
  history.note(cats(1), 1000.6);
  history.note([...cats(1), { label: 'cat', rle: { size: [1, 1], counts: '01' } }], 1005);
  const { labels, analysed } = history.counts(1005.5);
  expect(labels.cat?.slice(-7)).toEqual([0, 2, 2, 2, 0, 0, 1]);
  expect(analysed).toHaveLength(2);
  expect(history.counts(1010 + HISTORY_SECS).labels).toEqual({});
});
