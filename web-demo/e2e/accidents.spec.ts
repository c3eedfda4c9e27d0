import { expect } from '@playwright/test';
import { BOX, drawLayer, openFromLibrary } from './support/drawnLayer.ts';
import { test } from './support/fixtures.ts';
import { Reviewer } from './support/reviewer.ts';

test('a double click deletes one annotation, and steps two frames', async ({ app, page, server, ballClip }) => {
  for (const [first, label] of ['one', 'two', 'three'].entries()) {
    await server.http.saveAnnotation(ballClip.id, { kind: 'event', label, first, last: 9 });
  }
  await openFromLibrary(app, ballClip);
  await new Reviewer(app).openTab('Annotations');
  await app.doubleClick(app.button('Delete one'), () => expect(app.button('Delete one')).toBeHidden());
  // An edit that follows shows that the server has dealt with both clicks.
  await new Reviewer(app).type('Annotation label', 'four');
  await expect(app.button('Delete four')).toBeVisible();
  await expect(page.getByRole('list', { name: 'Annotations' }).getByRole('listitem')).toHaveText([
    /four/,
    /two/,
    /three/,
  ]);

  await app.button('Next frame').dblclick();
  await app.expectRestingOn(2);
});

test('a double click on Delete does not overrule the warning about edits', async ({ app, page, server, ballClip }) => {
  await drawLayer(server, ballClip, { cat: [0] });
  await app.button('Delete ball.mp4').click();
  await app.button('Delete').click();
  // The warning moves the button, so the second click is sent to it directly.
  await app.button('Delete anyway').dispatchEvent('click', { detail: 2 });
  await expect(page.getByRole('alert')).toHaveText(/^It has edits, annotations or an unfinished job/);
  await app.button('Keep').click();
  expect(await server.http.listMedia()).toHaveLength(1);
});

test('merging tracks that share frames asks first, and says what was dropped', async ({
  app,
  page,
  server,
  ballClip,
}) => {
  const layer = await drawLayer(server, ballClip, { cat: [0, 1, 2, 5], dog: [1, 2, 3, 5] });
  await openFromLibrary(app, ballClip);
  const { tracks } = new Reviewer(app);
  for (const row of [0, 1]) await tracks.nth(row).getByRole('checkbox').check();
  await app.button(/^Merge 2 tracks/).click();
  await expect(page.getByRole('dialog', { name: 'Merge tracks that share 3 frames?' })).toBeVisible();
  await app.button('Keep').click();
  expect(await server.http.listTracks(layer)).toHaveLength(2);

  await app.button(/^Merge 2 tracks/).click();
  await app.button('Merge anyway').click();
  await expect(tracks).toHaveText([/cat/]);
  await expect(app.toast).toContainText('dropped 3 boxes');
});

test('outside Tracks, a drag or a key leaves the selected box alone', async ({ app, page, server, ballClip }) => {
  await drawLayer(server, ballClip, { cat: [0] });
  await openFromLibrary(app, ballClip);
  const reviewer = new Reviewer(app);
  await reviewer.tracks.getByRole('button').click();
  await expect(reviewer.boxes).toHaveAttribute('data-frame', '0');
  for (const tab of ['Chat', 'Annotations', 'Details']) {
    await reviewer.openTab(tab);
    await app.press({ x: 0.5, y: 0.5 }, { x: 0.55, y: 0.6 });
    await page.keyboard.press('Backspace');
  }
  // An edit that follows shows that the server has dealt with all that was sent.
  await reviewer.type('Layer name', 'Renamed');
  await expect(page.getByLabel('Shown layer')).toContainText('Renamed');
  expect(await reviewer.storedObjects(0)).toMatchObject([{ box: BOX }]);
});
