/** Takes a bitmap and a port, and answers on the port with a JPEG, or with why there is none. */
const QUALITY = 0.8;

const canvas = new OffscreenCanvas(1, 1);
// Encoding reads every picture back, which is slow from a GPU.
const context = canvas.getContext('2d', { alpha: false, willReadFrequently: true });

async function encode(bitmap: ImageBitmap): Promise<ArrayBuffer> {
  const { width, height } = bitmap;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context?.drawImage(bitmap, 0, 0);
  bitmap.close();
  return (await canvas.convertToBlob({ type: 'image/jpeg', quality: QUALITY })).arrayBuffer();
}

onmessage = ({ data, ports: [port] }: MessageEvent<ImageBitmap>) => {
  encode(data).then(
    (jpeg) => port?.postMessage(jpeg, [jpeg]),
    (error: unknown) => port?.postMessage(String(error)),
  );
};

export {};
