import { cancelledError, FramewireError, httpError } from '../../client/index.ts';

interface Sending {
  method: 'POST' | 'PUT';
  url: string;
  signal: AbortSignal;
  onSent: (bytes: number) => void;
}

/** Uploads with XMLHttpRequest, because `fetch` cannot report how much has been sent. */
export function sendFile<T>(file: File, { method, url, signal, onSent }: Sending): Promise<T> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) return reject(cancelledError());
    const request = new XMLHttpRequest();
    request.upload.onprogress = (event) => onSent(event.loaded);
    request.onload = () => {
      if (request.status === 200 || request.status === 201) resolve(JSON.parse(request.responseText) as T);
      else reject(httpError(request.status, request.responseText));
    };
    request.onerror = () => {
      const message =
        'The upload broke off. Check that the server is up, and that this is a file within its size limit.';
      reject(new FramewireError('disconnected', message));
    };
    request.onabort = () => reject(cancelledError());
    signal.addEventListener('abort', () => request.abort());
    request.open(method, url);
    request.send(file);
  });
}
