/** Encodes in a worker: on the main thread, browsers put it off until the page is idle. */
export class JpegEncoder {
  private readonly worker = new Worker(new URL('./jpeg.worker.ts', import.meta.url), { type: 'module' });

  constructor(onBroken: (message: string) => void) {
    this.worker.onerror = () => onBroken('The picture encoder did not start. Reload the page, and try again.');
  }

  /** Gives nothing if the video has no picture to give, as just after it starts. */
  async encode(video: HTMLVideoElement): Promise<Uint8Array | undefined> {
    const bitmap = await createImageBitmap(video).catch(() => undefined);
    if (!bitmap) return undefined;
    const { port1, port2 } = new MessageChannel();
    this.worker.postMessage(bitmap, [bitmap, port2]);
    const { data } = await new Promise<MessageEvent<ArrayBuffer | string>>((resolve) => (port1.onmessage = resolve));
    port1.close();
    if (typeof data === 'string') throw new Error(`A picture could not be encoded: ${data}`);
    return new Uint8Array(data);
  }

  close(): void {
    this.worker.terminate();
  }
}
