import { expect, type Locator, type Page } from '@playwright/test';
import type { Position } from '../../src/client/index.ts';

/** The first mask may have to wait for the weights to download. */
export const FIRST_MASK_LIMIT_MS = 600_000;

/** The web app, as a user handles it. Positions are fractions of the picture. */
export class App {
  readonly connection: Locator;
  readonly picture: Locator;
  readonly overlay: Locator;
  readonly frameField: Locator;
  readonly toast: Locator;

  constructor(readonly page: Page) {
    this.connection = page.getByRole('status', { name: 'Connection' });
    this.picture = page.locator('.picture');
    this.overlay = page.locator('.mask-canvas');
    this.frameField = page.getByLabel('Frame number');
    this.toast = page.locator('.toast');
  }

  get mediaId(): string {
    return /#\/media\/([^/]+)/.exec(this.page.url())?.[1] ?? '';
  }

  button(name: string | RegExp): Locator {
    return this.page.getByRole('button', { name, exact: true });
  }

  async chooseFile(path: string): Promise<void> {
    // The Detectors page has a picker too, and may still be on screen.
    await this.page.locator('input[type=file]:not([accept])').setInputFiles(path);
  }

  async uploadAndOpen(path: string): Promise<void> {
    await this.chooseFile(path);
    await this.expectRestingOn(0);
  }

  async goToFrame(frame: number): Promise<void> {
    await this.frameField.fill(String(frame));
    await this.frameField.press('Enter');
    await this.expectRestingOn(frame);
  }

  async expectRestingOn(frame: number | RegExp): Promise<void> {
    await expect(this.picture).toHaveAttribute('data-resting-frame', typeof frame === 'number' ? String(frame) : frame);
  }

  async expectMask(look: 'none' | 'preview' | 'final'): Promise<void> {
    // A failure ends the long wait at once, with its message.
    const failure = this.page.getByRole('alert');
    const settled = this.page.locator(`.mask-canvas[data-mask=${look}]`).or(failure).first();
    await expect(settled).toBeVisible(look === 'none' ? {} : { timeout: FIRST_MASK_LIMIT_MS });
    expect(await failure.allTextContents()).toEqual([]);
    await expect(this.page.getByLabel('Finding the mask')).toBeHidden();
  }

  async clickMask(at: Position): Promise<void> {
    await this.press(at);
    await this.expectMask('final');
  }

  async pointAt({ x, y }: Position): Promise<void> {
    const bounds = await this.picture.boundingBox();
    if (!bounds) throw new Error('the picture is not on screen');
    await this.page.mouse.move(bounds.x + x * bounds.width, bounds.y + y * bounds.height);
  }

  /** The page gets time to answer the first click, as it does under a real hand. */
  async doubleClick(target: Locator, afterFirst: () => Promise<void>): Promise<void> {
    await target.click();
    await afterFirst();
    await this.page.mouse.down({ clickCount: 2 });
    await this.page.mouse.up({ clickCount: 2 });
  }

  /** A click, unless it is given somewhere to drag to. */
  async press(at: Position, dragTo = at): Promise<void> {
    await this.pointAt(at);
    await this.page.mouse.down();
    await this.pointAt(dragTo);
    await this.page.mouse.up();
  }
}
