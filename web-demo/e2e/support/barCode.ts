import type { Page } from '@playwright/test';

// A frame's number is a row of big black or white blocks, lowest bit first, above a row of their
// opposites. The second row keeps a blank, turned or mirrored picture from reading as a number.
const BITS = 8;
const ROW_HEIGHT_FRACTION = 0.2;

/** Filters that draw each frame's rank, counted from the frame `zeroAt`. */
export function barCodeFilters(zeroAt: number): string[] {
  const filters = [`drawbox=w=iw:h=ih*${2 * ROW_HEIGHT_FRACTION}:color=black:t=fill`];
  for (let bit = 0; bit < BITS; bit++) {
    const value = `mod(floor((n+${2 ** BITS - zeroAt})/${2 ** bit}),2)`;
    for (const row of [0, 1]) {
      const block = `x=iw*${bit / BITS}:y=ih*${row * ROW_HEIGHT_FRACTION}:w=iw/${BITS}:h=ih*${ROW_HEIGHT_FRACTION}`;
      filters.push(`drawbox=${block}:color=white:t=fill:enable='eq(${value},${1 - row})'`);
    }
  }
  return filters;
}

/** The number in an encoded picture, or null if it has none. The browser does the decoding. */
export function readBarCode(page: Page, picture: Buffer): Promise<number | null> {
  return page.evaluate(
    async ({ base64, bits, rowHeight }) => {
      const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
      const bitmap = await createImageBitmap(new Blob([bytes]));
      const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext('2d');
      if (!context) throw new Error('no 2D canvas');
      context.drawImage(bitmap, 0, 0);
      const green = (bit: number, row: number) =>
        context.getImageData((bitmap.width * (bit + 0.5)) / bits, bitmap.height * (row + 0.5) * rowHeight, 1, 1)
          .data[1] ?? 0;
      let value = 0;
      for (let bit = 0; bit < bits; bit++) {
        const contrast = green(bit, 0) - green(bit, 1);
        if (Math.abs(contrast) < 160) return null;
        if (contrast > 0) value += 2 ** bit;
      }
      return value;
    },
    { base64: picture.toString('base64'), bits: BITS, rowHeight: ROW_HEIGHT_FRACTION },
  );
}
