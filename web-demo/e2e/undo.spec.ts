import { expect } from '@playwright/test';
import { FIRST_MASK_LIMIT_MS } from './support/app.ts';
import { asProgram, BOX, drawLayer, openFromLibrary, uploadBallClip } from './support/drawnLayer.ts';
import { test } from './support/fixtures.ts';
import { Reviewer } from './support/reviewer.ts';

test.describe.configure({ timeout: FIRST_MASK_LIMIT_MS });

test('undo and redo say what they did, and go to its layer and frame', async ({ app, page, server, scratchDir }) => {
  const media = await uploadBallClip(server, scratchDir);
  const other = await drawLayer(server, media, { dog: [0] });
  const layer = await drawLayer(server, media, { cat: [20, 30] });
  await openFromLibrary(app, media);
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
  await app.button('Delete track').click();
  await travelFromElsewhere(/^Undo: Delete track/);
  await app.expectRestingOn(20);
  await expect(reviewer.tracks.getByRole('checkbox')).toBeChecked();
});

test("an undo that another's edit depends on is refused plainly", async ({ app, page, server, scratchDir }) => {
  await openFromLibrary(app, await uploadBallClip(server, scratchDir));
  const reviewer = new Reviewer(app);
  await reviewer.openTab('Tracks');
  await app.button('Add box').click();
  await reviewer.type('Label of a new track', 'cat');
  await expect(reviewer.tracks).toHaveCount(1);
  const layer = await page.getByLabel('Shown layer').inputValue();
  await asProgram(server, (socket) => socket.request('object.set', { layer, track: 1, frame: 5, box: BOX }));

  await app.button(/^Undo/).click();
  await expect(app.toast.getByRole('alert')).toHaveText(/^Could not undo\. [A-Z][^`]+\.$/);
  expect(await server.http.listTracks(layer)).toMatchObject([{ frames: 2 }]);
});
