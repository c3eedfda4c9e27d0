import { expect } from '@playwright/test';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import WebSocket from 'ws';
import { connect, type FrameResult, type Mask } from '../src/client/index.ts';
import { ballAt, drawBallClip } from './support/ballClip.ts';
import { buildExamples, commandOf, Example, type Language, LANGUAGES } from './support/examples.ts';
import { test as base } from './support/fixtures.ts';
import { Link } from './support/loopback.ts';
import { drawSceneClip, SCENE } from './support/sceneClip.ts';
import { TOKENS } from './support/server.ts';

let builtFolder: string;

type Start = (language: Language, name: string, args: string[], env?: Record<string, string>) => Example;

const test = base.extend<{ start: Start }>({
  start: async ({ server }, use) => {
    await server.startWithTokens();
    const started: Example[] = [];
    await use((language, name, args, env) => {
      const access = { FRAMEWIRE_URL: server.url, FRAMEWIRE_TOKEN: TOKENS.full };
      const example = new Example([...commandOf(language, name, builtFolder), ...args], { ...access, ...env });
      started.push(example);
      return example;
    });
    for (const { child } of started) child.kill();
  },
});

test.beforeAll(async () => {
  builtFolder = await mkdtemp(join(tmpdir(), 'framewire-examples-'));
  await buildExamples(builtFolder);
});

test.afterAll(() => rm(builtFolder, { recursive: true }));

test('the click-to-mask examples cut out the ball', async ({ start, scratchDir }) => {
  const clip = join(scratchDir, 'a ball.mp4');
  await drawBallClip(clip);
  const { centre, box } = ballAt(0);
  const toPixels = (fraction: number, index: number) => fraction * (index % 2 ? SCENE.heightPx : SCENE.widthPx);
  for (const language of LANGUAGES) {
    const point = [centre.x, centre.y].map(toPixels).map(String);
    const mask = (await start(language, 'click_to_mask', [clip, ...point]).output<Mask>()).at(-1);
    expect(mask).toMatchObject({ stage: 'final', box: box.map(toPixels).map((px) => expect.closeTo(px, -1)) });
  }
});

test('the job examples print every frame once, across a cut link and a restart', async ({
  start,
  server,
  scratchDir,
}) => {
  const frames = 300;
  const clip = join(scratchDir, 'scene.mp4');
  await drawSceneClip(clip, frames);
  const { id: media } = await server.upload(clip);
  const { socket } = await connect({ baseUrl: server.url, token: TOKENS.full, WebSocket });
  const link = new Link(server.url);
  try {
    const { job } = await socket.request('analyze', { media, preset: 'fast' });
    // Paused at each step, so that the job is unfinished however fast the machine is.
    await socket.request('job.pause', { job });
    const env = { FRAMEWIRE_URL: await link.open() };
    const followers = LANGUAGES.map((language) => start(language, 'follow_job', [job], env));
    const expectConnection = (nth: number) => Promise.all(followers.map((one) => one.expectToSay('socket open', nth)));
    await expectConnection(1);
    await socket.request('job.resume', { job });
    await expect.poll(() => followers.every(({ stdout }) => stdout !== ''), { intervals: [20] }).toBe(true);
    link.cut();
    await socket.request('job.pause', { job });
    await expectConnection(2);
    expect(followers[0]?.stderr).toContain('recovered: True');

    await server.startWithTokens();
    await expectConnection(3);
    await expect(() => socket.request('job.resume', { job })).toPass();
    for (const follower of followers) {
      const printed = (await follower.output<FrameResult>()).map(({ frame }) => frame);
      expect(printed.sort((a, b) => a - b)).toEqual([...Array(frames).keys()]);
    }
  } finally {
    socket.close();
    link.close();
  }
});

test('what each language publishes reaches view-only dashboards in both', async ({ start }) => {
  const results = [0, 1, 2].map((frame) => ({ frame, objects: [{ label: 'crack', box: [frame, 0.5, 20, 30] }] }));
  for (const name of LANGUAGES) {
    const dashboards = LANGUAGES.map((language) =>
      start(language, 'dashboard', [name], { FRAMEWIRE_TOKEN: TOKENS.view }),
    );
    for (const dashboard of dashboards) await dashboard.expectToSay('listening');
    const publisher = start(name, 'publish_results', [name]);
    publisher.child.stdin.end(results.map((result) => `${JSON.stringify(result)}\n`).join(''));
    await publisher.output();
    for (const dashboard of dashboards) expect(await dashboard.output()).toEqual([...results, { results: 3 }]);
  }
});

test('connecting fails at once, with the cause, for a wrong token or a stopped server', async ({ server }) => {
  await server.startWithTokens();
  const options = { baseUrl: server.url, token: 'wrong', WebSocket };
  await expect(connect(options)).rejects.toMatchObject({ code: 'unauthorized' });
  await server.stop();
  await expect(connect(options)).rejects.toMatchObject({ code: 'disconnected' });
});
