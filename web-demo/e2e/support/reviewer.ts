import { type Download, expect, type Locator } from '@playwright/test';
import { readFile } from 'node:fs/promises';
import { type FrameResult, HttpClient } from '../../src/client/index.ts';
import { type App, FIRST_MASK_LIMIT_MS } from './app.ts';

/** The first analysis, too, may have to wait for its weights. */
export const ANALYSIS_LIMIT_MS = FIRST_MASK_LIMIT_MS;

/** The analysis and review parts of the app, as a user handles them. */
export class Reviewer {
  readonly boxes: Locator;
  readonly tracks: Locator;
  readonly job: Locator;
  readonly http: HttpClient;

  constructor(private readonly app: App) {
    const { page } = app;
    this.boxes = page.locator('.result-canvas');
    this.tracks = page.getByRole('list', { name: 'Tracks' }).getByRole('listitem');
    this.job = page.getByRole('group', { name: 'Analysis' });
    this.http = new HttpClient({ baseUrl: new URL(page.url()).origin });
  }

  async openTab(name: string): Promise<void> {
    await this.app.page.getByRole('tab', { name }).click();
  }

  async type(label: string, text: string): Promise<void> {
    const field = this.app.page.getByLabel(label, { exact: true });
    await field.fill(text);
    await field.press('Enter');
  }

  /** Fills in the open Analyze dialog, and submits it. */
  async startAnalysis(preset: string, ...labels: string[]): Promise<void> {
    await this.app.page.getByRole('radio', { name: preset }).check();
    for (const label of labels) await this.type('Look for', label);
    await this.app.button('Start analysis').click();
    await expect(this.app.page.getByRole('dialog')).toBeHidden();
  }

  async framesDone(job = this.job): Promise<number> {
    return Number(await job.getByLabel('Frames done').getAttribute('value'));
  }

  /** Waits for a count to be passed, and gives the new one. */
  async framesDoneBeyond(frames: number, job = this.job): Promise<number> {
    await expect.poll(() => this.framesDone(job), { timeout: ANALYSIS_LIMIT_MS }).toBeGreaterThan(frames);
    return this.framesDone(job);
  }

  /** A failure ends the long wait at once, with its message. */
  async expectJobsDone(count: number): Promise<void> {
    const states = async () => (await this.http.listJobs()).map(({ state, error }) => error?.message ?? state);
    await expect.poll(states).toHaveLength(count);
    await expect
      .poll(states, { timeout: ANALYSIS_LIMIT_MS })
      .not.toContainEqual(expect.stringMatching(/^(queued|running)$/));
    expect(await states()).toEqual(Array(count).fill('done'));
  }

  /** From the server, in the layer that is shown. */
  async storedObjects(frame: number): Promise<FrameResult['objects']> {
    const layer = await this.app.page.getByLabel('Shown layer').inputValue();
    const results = await this.http.listResults(layer, { first: frame, last: frame });
    return results[0]?.objects ?? [];
  }

  async export(format: string): Promise<string> {
    return readFile(await this.download(format), 'utf8');
  }

  /** Gives the path of the exported file. */
  async download(format: string): Promise<string> {
    await this.app.button('Export').click();
    const download = await this.chooseFormat(format);
    await this.app.button('Close').click();
    return download.path();
  }

  /** In the open Export dialog. */
  async chooseFormat(format: string): Promise<Download> {
    const { page } = this.app;
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByRole('dialog').getByText(format, { exact: true }).click(),
    ]);
    return download;
  }
}
