import { expect } from '@playwright/test';
import { join } from 'node:path';
import { FIRST_MASK_LIMIT_MS } from './support/app.ts';
import { openFromLibrary } from './support/drawnLayer.ts';
import { test } from './support/fixtures.ts';
import { Reviewer } from './support/reviewer.ts';
import { drawSceneClip } from './support/sceneClip.ts';
import { TokenGate } from './support/tokenGate.ts';

const FRAMES = 50;
const CAT_FRAME = 40;
const WHICH_ANIMAL = 'What animal is this?';

test.describe.configure({ timeout: FIRST_MASK_LIMIT_MS });

test('questions about a frame, a range and an object are answered, stopped and retried', async ({
  app,
  page,
  server,
  scratchDir,
}) => {
  const reviewer = new Reviewer(app);
  const turns = page.getByRole('log', { name: 'Conversation' }).getByRole('article');
  const turn = turns.last();
  const reply = turn.locator('.reply');
  const expectAnswered = async (imagesEncoded: string) => {
    await expect(turn).toHaveAttribute('aria-busy', 'false', { timeout: FIRST_MASK_LIMIT_MS });
    await expect(turn).toContainText(`· ${imagesEncoded} encoded`);
  };
  const gate = new TokenGate();
  await gate.install(page);
  await page.reload();
  const clip = join(scratchDir, 'scene.mp4');
  await drawSceneClip(clip, FRAMES);
  await app.uploadAndOpen(clip);
  await app.goToFrame(CAT_FRAME);
  await reviewer.openTab('Chat');

  await test.step('the model sees the frame on screen', async () => {
    await reviewer.type('Question', WHICH_ANIMAL);
    await expectAnswered('1 image');
    await expect(reply).toContainText(/\bcat\b/i);
  });

  await test.step('a second turn pays for none of the first, and markup stays text', async () => {
    const firstPromptTokens = Number(/of (\d+) prompt/.exec(await turn.innerText())?.[1]);
    await reviewer.type('Question', 'What <b>colour</b> is it?');
    await expect(turn.locator('.question')).toHaveText('What <b>colour</b> is it?');
    await expectAnswered('0 images');
    expect(Number(/(\d+) of \d+ prompt/.exec(await turn.innerText())?.[1])).toBeGreaterThan(firstPromptTokens);
  });

  await test.step('a reply shows as it streams, and can be stopped', async () => {
    gate.closeAfter(2);
    await reviewer.type('Question', 'Describe the picture in detail.');
    await expect(turns).toHaveCount(3);
    await expect(reply).not.toBeEmpty();
    await app.button('Stop').click();
    await expect(turn).toContainText('Stopped');
    await expect.poll(() => gate.sentOps.at(-1)).toBe('cancel');
    gate.open();
  });

  await test.step('a range goes as several pictures', async () => {
    await app.button('New conversation').click();
    await expect(turns).toHaveCount(0);
    await app.button('Range').click();
    await page.getByLabel('To frame').fill('20');
    await reviewer.type('Question', 'Who is this? Answer briefly.');
    await expectAnswered('4 images');
    await expect(turn).toContainText('Frames 0 – 20');
  });

  await test.step('an object is cut out by its mask', async () => {
    await app.button('New conversation').click();
    await app.button('Object').click();
    await app.press({ x: 0.02, y: 0.02 }, { x: 0.9, y: 0.98 });
    await app.expectMask('final');
    await reviewer.type('Question', WHICH_ANIMAL);
    // The whole frame is in the server's cache, so only a different picture needs encoding.
    await expectAnswered('1 image');
    await expect(turn).toContainText(`The clicked mask on frame ${CAT_FRAME}`);
  });

  await test.step('a failure is explained, and the question can be asked again', async () => {
    await server.stop();
    await reviewer.type('Question', 'Is it asleep?');
    await expect(turn.getByRole('alert')).toContainText('The server cannot be reached');
    await server.start();
    await expect(app.connection).toHaveText('Connected');
    await turn.getByRole('button', { name: 'Try again' }).click();
    await expect(turn.getByRole('alert')).toBeHidden();
    await expectAnswered('1 image');
    await expect(turns).toHaveCount(2);
  });
});

test('questions about ranges go on past the limit on pictures', async ({ app, page, server, ballClip }) => {
  await server.start({ FRAMEWIRE_MAX_CHAT_IMAGES: '4' });
  await page.reload();
  await openFromLibrary(app, ballClip);
  const reviewer = new Reviewer(app);
  const turns = page.getByRole('article');
  await reviewer.openTab('Chat');
  await app.button('Range').click();
  for (const [index, last] of ['20', '30'].entries()) {
    await page.getByLabel('To frame').fill(last);
    await reviewer.type('Question', 'Is it day? Answer yes or no.');
    await expect(turns.nth(index)).toHaveAttribute('aria-busy', 'false', { timeout: FIRST_MASK_LIMIT_MS });
  }
  await expect(page.getByRole('alert')).toBeHidden();
  await expect(turns.last()).toContainText('the model no longer sees the oldest question');
});
