import { expect } from '@playwright/test';
import { type ChildProcessWithoutNullStreams, execFile, spawn } from 'node:child_process';
import { cp, mkdir, readFile, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { REPOSITORY_ROOT } from './ffmpeg.ts';

const run = promisify(execFile);
const WEB_ROOT = join(REPOSITORY_ROOT, 'web-demo');
const PYTHON = join(REPOSITORY_ROOT, 'target/test-venv/bin/python');

export const LANGUAGES = ['python', 'typescript'] as const;
export type Language = (typeof LANGUAGES)[number];

async function dependenciesOf(folder: string): Promise<Record<string, string>> {
  const manifest = JSON.parse(await readFile(join(folder, 'package.json'), 'utf8')) as Record<string, object>;
  return { ...manifest.dependencies, ...manifest.devDependencies };
}

/** Compiles the TypeScript examples outside the checkout, against the packed client and what is declared, no more. */
export async function buildExamples(folder: string): Promise<void> {
  const isSource = (path: string) => !/\/typescript\/(node_modules|dist)$/.test(path);
  await cp(join(REPOSITORY_ROOT, 'examples/typescript'), folder, { recursive: true, filter: isSource });
  await run('npm', ['pack', './client-package', '--pack-destination', folder], { cwd: WEB_ROOT });
  const { 'framewire-client': tarball = '', ...others } = await dependenciesOf(folder);
  const client = join(folder, 'node_modules/framewire-client');
  await mkdir(client, { recursive: true });
  await run('tar', ['-xzf', join(folder, tarball.replace('file:', '')), '--strip-components=1', '-C', client]);
  // Linked from our own install, so that the test needs no network.
  for (const name of Object.keys({ ...others, ...(await dependenciesOf(client)) })) {
    const link = join(folder, 'node_modules', name);
    await mkdir(dirname(link), { recursive: true });
    await symlink(join(WEB_ROOT, 'node_modules', name), link);
  }
  await run(process.execPath, ['node_modules/typescript/bin/tsc'], { cwd: folder }).catch(
    (error: { stdout: string }) => {
      throw new Error(`The examples do not compile:\n${error.stdout}`);
    },
  );
}

/** The program and its script, for an example's name in snake case. */
export function commandOf(language: Language, name: string, builtFolder: string): [string, string] {
  if (language === 'python') return [PYTHON, join(REPOSITORY_ROOT, 'examples/python', `${name}.py`)];
  const camelName = name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
  return [process.execPath, join(builtFolder, 'dist', `${camelName}.js`)];
}

/** A running example, which prints lines of JSON. */
export class Example {
  stdout = '';
  stderr = '';
  readonly child: ChildProcessWithoutNullStreams;
  private readonly exitCode: Promise<number | null>;

  constructor([program, ...args]: [string, ...string[]], env: Record<string, string>) {
    this.child = spawn(program, args, { env: { ...process.env, ...env } });
    this.child.stdout.on('data', (chunk: Buffer) => (this.stdout += chunk.toString()));
    this.child.stderr.on('data', (chunk: Buffer) => (this.stderr += chunk.toString()));
    this.child.on('error', (error) => (this.stderr += error.message));
    this.exitCode = new Promise((resolve) => this.child.on('close', resolve));
  }

  async expectToSay(text: string, times = 1): Promise<void> {
    await expect.poll(() => this.stderr).toMatch(new RegExp(`(${text}[^]*){${times}}`));
  }

  /** Waits for it to end well. */
  async output<Line>(): Promise<Line[]> {
    expect(await this.exitCode, this.stderr).toBe(0);
    const lines = this.stdout.split('\n').filter(Boolean);
    return lines.map((line) => JSON.parse(line) as Line);
  }
}
