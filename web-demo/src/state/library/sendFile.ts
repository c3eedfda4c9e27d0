import { cancelledError, FramewireError, httpError, type Media } from '../../client/index.ts';
import { http } from '../server/server.ts';

/** Uploads with XMLHttpRequest, because `fetch` cannot report how much has been sent. */
export function sendFile(file: File, signal: AbortSignal, onSent: (bytes: number) => void): Promise<Media> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) return reject(cancelledError());
    const request = new XMLHttpRequest();
    request.upload.onprogress = (event) => onSent(event.loaded);
    request.onload = () => {
      if (request.status === 201) resolve(JSON.parse(request.responseText) as Media);
      else reject(httpError(request.status, request.responseText));
    };
    request.onerror = () => {
      const message =
        'The upload broke off. Check that the server is up, and that this is a file within its size limit.';
      reject(new FramewireError('disconnected', message));
    };
    request.onabort = () => reject(cancelledError());
    signal.addEventListener('abort', () => request.abort());
    request.open('POST', http.urls.upload(file.name));
    request.send(file);
  });
}
