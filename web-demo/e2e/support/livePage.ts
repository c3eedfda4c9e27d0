import { expect, type Locator } from '@playwright/test';
import type { App } from './app.ts';
import { sight, type Sighting, SWAY_MIDDLE_PX } from './sceneClip.ts';

const LAYERS = { picture: '.live-picture', overlay: '.live-overlay' };
const PLACES_PX = [-70, 0, 70].map((offsetPx) => SWAY_MIDDLE_PX + offsetPx);
const PLACE_REACH_PX = 30;
const HIT_PX = 15;
const REFRESHES_PER_LOOK = 20;

/** The wall and a source's page, as a user handles them. */
export class LivePage {
  readonly tiles: Locator;
  readonly objects: Locator;
  readonly recordings: Locator;

  constructor(private readonly app: App) {
    const { page } = app;
    this.tiles = page.getByRole('list', { name: 'Sources' }).getByRole('listitem');
    this.objects = page.getByRole('region', { name: 'Objects' }).getByRole('listitem');
    this.recordings = page.getByRole('region', { name: 'Recordings' }).getByRole('link');
  }

  async openWall(): Promise<void> {
    await this.app.page.getByRole('link', { name: 'Live', exact: true }).click();
  }

  /** Finishes one of the dialogs that add a source. */
  async nameAndOpen(name: string, action: string): Promise<void> {
    await this.app.page.getByLabel('Name', { exact: true }).fill(name);
    await this.app.button(action).click();
    await expect(this.app.page.getByRole('heading', { level: 1 })).toHaveText(name);
  }

  /**
   * Watches until the box has been on the astronaut at the left, in the middle and at the right, and gives
   * what was seen. She is fastest in the middle, where a box that ignored her velocity would trail her.
   */
  async expectBoxOnPerson(): Promise<Sighting[]> {
    await expect(this.app.page.locator(LAYERS.overlay)).toBeVisible();
    const seen: Sighting[] = [];
    const placesHit = async () => {
      seen.push(...(await sight(this.app.picture, LAYERS, REFRESHES_PER_LOOK)));
      const hits = seen.filter(({ personXPx, drawnXPx }) => Math.abs(personXPx - drawnXPx) < HIT_PX);
      const wasHit = (placePx: number) => hits.some(({ personXPx }) => Math.abs(personXPx - placePx) < PLACE_REACH_PX);
      return PLACES_PX.filter(wasHit);
    };
    await expect.poll(placesHit, { intervals: [0] }).toEqual(PLACES_PX);
    return seen;
  }

  /** The share of the overlay that a mask tints. Outlines are opaque, and their soft edges are thin. */
  tintedShare(): Promise<number> {
    return this.app.page.locator(LAYERS.overlay).evaluate((canvas: HTMLCanvasElement) => {
      const data = canvas.getContext('2d')?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];
      let tinted = 0;
      const isTint = (index: number) => Math.abs((data[index] ?? 0) - 115) < 20;
      const diagonal = 4 * 4 * (canvas.width + 1);
      for (let index = 3; index < data.length; index += 4) tinted += Number(isTint(index) && isTint(index + diagonal));
      return (4 * tinted) / data.length;
    });
  }
}
