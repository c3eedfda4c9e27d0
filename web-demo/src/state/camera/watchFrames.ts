const TICK_MS = 66;
/** A hidden or covered window gets no frame callbacks. After this long without one, ticks stand in. */
const SILENCE_MS = 250;

/** Calls back for each new frame of a stream, until the returned function is called. */
export function watchFrames(stream: MediaStream, onFrame: (video: HTMLVideoElement) => void): () => void {
  const video = document.createElement('video');
  Object.assign(video, { srcObject: stream, muted: true, playsInline: true });
  let lastCallbackMs = -Infinity;
  const report = () => video.readyState >= video.HAVE_CURRENT_DATA && onFrame(video);
  const onCallback = () => {
    lastCallbackMs = performance.now();
    video.requestVideoFrameCallback(onCallback);
    report();
  };
  if ('requestVideoFrameCallback' in HTMLVideoElement.prototype) video.requestVideoFrameCallback(onCallback);
  const ticker = new Worker(new URL('./tick.worker.ts', import.meta.url), { type: 'module' });
  ticker.onmessage = () => {
    // Phones pause it when the user leaves the browser.
    if (video.paused) video.play().catch(() => undefined);
    else if (performance.now() - lastCallbackMs > SILENCE_MS) report();
  };
  ticker.postMessage(TICK_MS);
  return () => {
    ticker.terminate();
    video.srcObject = null;
  };
}
