import type { FrameRange, FrameTimes } from '../client/index.ts';

const BYTE_UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];

export function formatBytes(bytes: number): string {
  const power = Math.min(BYTE_UNITS.length - 1, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  const amount = bytes / 1000 ** power;
  return `${amount.toFixed(power > 0 && amount < 10 ? 1 : 0)} ${BYTE_UNITS[power]}`;
}

const padded = (value: number, digits = 2) => String(Math.floor(value)).padStart(digits, '0');

/** `1:05` or `2:01:05`. */
export function formatDuration(secs: number): string {
  const [hours, minutes] = [Math.floor(secs / 3600), Math.floor(secs / 60) % 60];
  return `${hours > 0 ? `${hours}:${padded(minutes)}` : minutes}:${padded(secs % 60)}`;
}

/** `1:05.040`. */
export function formatTimecode(secs: number): string {
  const ms = Math.round(secs * 1000);
  return `${formatDuration(ms / 1000)}.${padded(ms % 1000, 3)}`;
}

/** `1:05.0 – 1:09.5`, to the end of the last frame. */
export function formatRange(times: FrameTimes, { first, last }: FrameRange): string {
  return [first, last + 1].map((frame) => formatTenths(times.elapsedSecs(frame))).join(' – ');
}

export function formatTenths(secs: number): string {
  return formatTimecode(secs).slice(0, -2);
}

export function formatMs(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(2)} s`;
}

export function formatRate(framesPerSec: number): string {
  return `${framesPerSec.toFixed(framesPerSec < 10 ? 1 : 0)} fps`;
}

/** `1 track` or `1,200 tracks`. */
export function formatCount(count: number, noun: string, plural = `${noun}s`): string {
  return `${count.toLocaleString()} ${count === 1 ? noun : plural}`;
}

export function formatDate(rfc3339: string): string {
  return new Date(rfc3339).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The server's messages start in lower case, and have no full stop. */
export function asSentence(text: string): string {
  return text.replace(/^./, (first) => first.toUpperCase()).replace(/(?<![.?!])$/, '.');
}

/** A CSS length. */
export function percent(part: number, whole: number): string {
  return `${(100 * part) / whole}%`;
}
