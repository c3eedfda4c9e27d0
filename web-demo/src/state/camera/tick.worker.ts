/** Ticks at the interval that it is sent, in milliseconds. A worker's timers are not slowed in a hidden tab. */
onmessage = ({ data }: MessageEvent<number>) => setInterval(() => postMessage(null), data);

export {};
