import { expect } from '@playwright/test';
import { FIRST_MASK_LIMIT_MS } from './support/app.ts';
import { ballAt } from './support/ballClip.ts';
import { asProgram, BOX, drawLayer, openFromLibrary } from './support/drawnLayer.ts';
import { test } from './support/fixtures.ts';
import { Reviewer } from './support/reviewer.ts';

test.describe.configure({ timeout: FIRST_MASK_LIMIT_MS });

test('undo and redo say what they did, and go to its layer and frame', async ({ app, page, server, ballClip }) => {
  const other = await drawLayer(server, ballClip, { dog: [0] });
  const layer = await drawLayer(server, ballClip, { cat: [20, 30] });
  await openFromLibrary(app, ballClip);
  const reviewer = new Reviewer(app);
  const shownLayer = page.getByLabel('Shown layer');
  const travelFromElsewhere = async (button: RegExp) => {
    await shownLayer.selectOption(other);
    await app.goToFrame(0);
    await app.button(button).click();
    await expect(shownLayer).toHaveValue(layer);
  };
  await reviewer.tracks.getByRole('button').click();
  await app.goToFrame(30);
  await page.keyboard.press('Delete');

  await travelFromElsewhere(/^Undo: Remove/);
  await expect(app.toast).toHaveText('Undone: Remove track 1 from frame 30');
  await app.expectRestingOn(30);
  await travelFromElsewhere(/^Redo: Remove/);
  await expect(app.toast).toHaveText('Redone: Remove track 1 from frame 30');
  await app.expectRestingOn(30);

  await reviewer.tracks.getByRole('button').click();
  await reviewer.type('Track name', 'Tom');
  await travelFromElsewhere(/^Undo: Name track/);
  await app.expectRestingOn(20);

  await app.button('Delete track').click();
  await expect(reviewer.tracks).toHaveCount(0);
  await app.goToFrame(0);
  await app.button(/^Undo: Delete track/).click();
  await app.expectRestingOn(20);
  await expect(reviewer.tracks.getByRole('checkbox')).toBeChecked();
});

test("an undo that another's edit depends on is refused plainly", async ({ app, page, server, ballClip }) => {
  await openFromLibrary(app, ballClip);
  const reviewer = new Reviewer(app);
  await reviewer.openTab('Tracks');
  await app.button('Add box').click();
  await reviewer.type('Label of a new track', 'cat');
  await expect(reviewer.tracks).toHaveCount(1);
  const layer = await page.getByLabel('Shown layer').inputValue();
  await asProgram(server, (socket) => socket.request('object.set', { layer, track: 1, frame: 5, box: BOX }));

  await app.button(/^Undo/).click();
  await expect(app.toast.getByRole('alert')).toHaveText(/cannot be undone, because someone else[^`]+\.$/);
  expect(await server.http.listTracks(layer)).toMatchObject([{ frames: 2 }]);
});

test('keys reach an unsaved mask before anything that is stored', async ({ app, page, ballClip }) => {
  await openFromLibrary(app, ballClip);
  const reviewer = new Reviewer(app);
  const points = page.locator('.prompt-point');
  const objects = page.getByRole('list', { name: 'Objects' }).getByRole('listitem');
  const pressAndExpectPoints = async (key: string, count: number) => {
    await page.keyboard.press(key);
    await expect(points).toHaveCount(count);
  };
  await app.clickMask(ballAt(0).centre);
  await reviewer.type('Label of a new track', 'ball');
  await expect(app.button(/^Undo: Draw/)).toBeEnabled();
  const saved = await reviewer.storedObjects(0);
  for (const y of [0.6, 0.8]) await app.clickMask({ x: 0.5, y });

  await test.step('undo and redo go point by point', async () => {
    await pressAndExpectPoints('Control+z', 1);
    await pressAndExpectPoints('Control+z', 0);
    await pressAndExpectPoints('Control+Shift+z', 1);
    await pressAndExpectPoints('Control+Shift+z', 2);
    await app.expectMask('final');
  });

  await test.step('Delete drops the mask even when it is held, and undo brings it back', async () => {
    await page.keyboard.down('Delete');
    await pressAndExpectPoints('Delete', 0);
    await pressAndExpectPoints('Control+z', 2);
  });

  await test.step('Escape leaves a mask alone that is not on screen', async () => {
    await reviewer.openTab('Tracks');
    await page.keyboard.press('Escape');
    await reviewer.openTab('Mask');
    await app.expectMask('final');
  });

  await test.step('an added object is unsaved too', async () => {
    await app.button('Add object').click();
    for (const [key, count] of [
      ['Control+z', 0],
      ['Control+y', 1],
      ['Delete', 0],
      ['Control+z', 1],
    ] as const) {
      await page.keyboard.press(key);
      await expect(objects).toHaveCount(count);
    }
    await page.keyboard.press('Control+z');
  });

  await test.step('with nothing unsaved left, undo reaches the saved mask', async () => {
    await expect(app.button(/^Undo: Draw/)).toBeEnabled();
    expect(await reviewer.storedObjects(0)).toEqual(saved);
    await page.keyboard.press('Control+z');
    await expect.poll(() => reviewer.storedObjects(0)).toEqual([]);
  });
});
