import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { HttpClient, type Media } from '../../src/client/index.ts';
import { REPOSITORY_ROOT } from './ffmpeg.ts';

const BINARY = process.env.SERVER_BINARY ?? resolve(REPOSITORY_ROOT, 'target/release/framewire');
const SHUTDOWN_LIMIT_MS = 10_000;

export const TOKENS = { full: 'a-token-for-the-browser-tests', view: 'a-token-that-only-watches' };

/** The real binary, on a free port. Started again, it keeps its port and its data. */
export class Server {
  url = '';
  log = '';
  private address = '127.0.0.1:0';
  private child: ChildProcess | undefined;

  constructor(private readonly dataDir: string) {}

  /** With full access. A server without a token ignores ours. */
  get http(): HttpClient {
    return new HttpClient({ baseUrl: this.url, token: TOKENS.full });
  }

  async upload(path: string, name = basename(path)): Promise<Media> {
    return this.http.uploadMedia(name, new Blob([new Uint8Array(await readFile(path))]));
  }

  startWithTokens(env: Record<string, string> = {}): Promise<void> {
    return this.start({ FRAMEWIRE_TOKEN: TOKENS.full, FRAMEWIRE_VIEW_TOKEN: TOKENS.view, ...env });
  }

  async start(env: Record<string, string> = {}, ...extraArgs: string[]): Promise<void> {
    await this.stop();
    const args = ['serve', '--bind', this.address, '--data-dir', this.dataDir, ...extraArgs];
    const child = spawn(BINARY, args, { env: { ...process.env, ...env } });
    this.child = child;
    child.stderr.on('data', (chunk: Buffer) => (this.log += chunk.toString()));
    this.address = await new Promise((resolve, reject) => {
      createInterface(child.stdout).on('line', (line) => {
        const address = /^listening on http:\/\/([^/\s]+)/.exec(line)?.[1];
        if (address) resolve(address);
      });
      child.on('error', (cause) =>
        reject(new Error(`Cannot run ${BINARY}. Build it, or set SERVER_BINARY.`, { cause })),
      );
      child.on('close', (code) => reject(new Error(`The server exited with ${code}:\n${this.log}`)));
    });
    this.url = `http://${this.address}`;
  }

  async stop(): Promise<void> {
    const { child } = this;
    if (child?.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
    const exited = once(child, 'exit');
    child.kill('SIGTERM');
    const timer = setTimeout(() => child.kill('SIGKILL'), SHUTDOWN_LIMIT_MS);
    await exited;
    clearTimeout(timer);
  }
}
