import type { Box, Rle } from '../../src/client/index.ts';

interface Size {
  width: number;
  height: number;
}

/** Scatters objects evenly over the picture, and moves them a pixel a frame. */
function centreOf({ width, height }: Size, index: number, frame: number) {
  const scatter = (step: number) => 0.2 + 0.6 * ((0.5 + index * step) % 1);
  return { x: Math.round(width * scatter(0.7549)) + frame, y: Math.round(height * scatter(0.5698)) };
}

/** The inverse of the client's `decodeRuns`. */
function encodeRuns(runs: number[]): string {
  let counts = '';
  runs.forEach((run, index) => {
    let rest = index > 2 ? run - (runs[index - 2] ?? 0) : run;
    for (let continues = true; continues;) {
      const digit = rest & 0x1f;
      rest >>= 5;
      continues = rest !== (digit & 0x10 ? -1 : 0);
      counts += String.fromCharCode(48 + digit + (continues ? 0x20 : 0));
    }
  });
  return counts;
}

/** A third of the picture high. Each column is cut into `pieces`, whose ends stray by up to `roughness` of one. */
function disc(size: Size, centre: { x: number; y: number }, pieces: number, roughness: number): Rle {
  const radius = Math.round(size.height / 6);
  const edges = [0];
  for (let dx = 1 - radius; dx < radius; dx++) {
    const half = Math.sqrt(radius ** 2 - dx ** 2);
    const top = (centre.x + dx) * size.height + centre.y - half;
    for (let edge = 0; edge < 2 * pieces; edge++) {
      const stray = roughness * Math.sin(dx * (0.3 + 0.17 * edge));
      edges.push(Math.round(top + (2 * half * (edge + stray)) / (2 * pieces - 1)));
    }
  }
  const runs = [...edges.slice(1), size.width * size.height].map((edge, index) => edge - (edges[index] ?? 0));
  return { size: [size.height, size.width], counts: encodeRuns(runs) };
}

export function boxAt(size: Size, index: number, frame: number): { box: Box } {
  const { x, y } = centreOf(size, index, frame);
  return { box: [x - 30, y - 50, x + 30, y + 50] };
}

export function smoothMaskAt(size: Size, index: number, frame: number): { rle: Rle } {
  return { rle: disc(size, centreOf(size, index, frame), 1, 0) };
}

/** At 4K, about 3,600 vertical stretches. */
export function raggedMaskAt(size: Size, index: number, frame: number): { rle: Rle } {
  return { rle: disc(size, centreOf(size, index, frame), 5, 0.3) };
}
