import { disconnectedError, httpError } from './errors.ts';
import type { Timestamps } from './generated.ts';
import { type ExportOptions, layerPath, type MediaRef, mediaPath, Urls } from './urls.ts';
import type {
  Annotation,
  AnnotationFields,
  Counts,
  Detector,
  EditHistory,
  ExportFormat,
  FrameRange,
  FrameResult,
  ImportListing,
  Job,
  Layer,
  LiveSource,
  Media,
  Preset,
  PresetFields,
  Ticket,
  Track,
  TrackPrompts,
} from './wire.ts';

export interface HttpOptions {
  /** Such as `http://127.0.0.1:8080`. */
  baseUrl: string;
  token?: string;
  onUnauthorized?: () => void;
}

/** Part of a list. A page shorter than `limit` is the last. */
export interface ListPage {
  limit?: number;
  /** The id of the last item of the page before. It is `not_found` if that item has been deleted. */
  after?: string;
}

interface Call {
  method?: 'POST' | 'PUT' | 'DELETE';
  headers?: Record<string, string>;
  body?: string | Blob;
}

const bearer = (token?: string): Record<string, string> => (token ? { Authorization: `Bearer ${token}` } : {});

function withJson(method: Call['method'], body: object): Call {
  return { method, headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) };
}

/** The HTTP routes. Every failure is a `FramewireError`. */
export class HttpClient {
  readonly urls: Urls;

  constructor(private readonly options: HttpOptions) {
    this.urls = new Urls(options.baseUrl);
  }

  /** Exchanges the token for a cookie, on the server's own origin. */
  async startSession(token: string): Promise<void> {
    await this.call(this.urls.api('/session'), { method: 'POST', headers: bearer(token) });
  }

  createTicket(): Promise<Ticket> {
    return this.json(this.urls.api('/tickets'), { method: 'POST' });
  }

  /** Addresses that carry a fresh, short-lived ticket. */
  async ticketedUrls(): Promise<Urls> {
    return new Urls(this.options.baseUrl, (await this.createTicket()).ticket);
  }

  /** Oldest first. */
  listMedia({ limit, after }: ListPage = {}): Promise<Media[]> {
    return this.json(this.urls.api('/media', { limit, after }));
  }

  getMedia(id: string): Promise<Media> {
    return this.json(this.urls.api(mediaPath(id)));
  }

  uploadMedia(name: string, file: Blob): Promise<Media> {
    return this.json(this.urls.upload(name), { method: 'POST', body: file });
  }

  async deleteMedia(id: string, { force = false } = {}): Promise<void> {
    await this.call(this.urls.api(mediaPath(id), force ? { force } : {}), { method: 'DELETE' });
  }

  async frameTimesSecs(media: MediaRef): Promise<number[]> {
    return (await this.json<Timestamps>(this.urls.timestamps(media))).times;
  }

  retryRendition(id: string): Promise<Job> {
    return this.json(this.urls.api(`${mediaPath(id)}/rendition`), { method: 'POST' });
  }

  /** Without a path, lists the configured folders. */
  listImports(path?: string): Promise<ImportListing> {
    return this.json(this.urls.api('/imports', { path }));
  }

  importMedia(path: string): Promise<Media> {
    return this.json(this.urls.api('/imports'), withJson('POST', { path }));
  }

  /** Links an imported item to its file's new place. A file with other content is a `conflict`. */
  linkSource(id: string, path: string): Promise<Media> {
    return this.json(this.urls.api(`${mediaPath(id)}/source`), withJson('PUT', { path }));
  }

  listJobs(): Promise<Job[]> {
    return this.json(this.urls.api('/jobs'));
  }

  getJob(id: string): Promise<Job> {
    return this.json(this.urls.api(`/jobs/${encodeURIComponent(id)}`));
  }

  listLive(): Promise<LiveSource[]> {
    return this.json(this.urls.api('/live'));
  }

  /** What a detector can find. Without a name, it is the server's default. */
  listLabels(model?: string): Promise<string[]> {
    return this.json(this.urls.api('/labels', { model }));
  }

  listDetectors(): Promise<Detector[]> {
    return this.json(this.urls.api('/detectors'));
  }

  /** Adds or replaces a detector. `labels` name its classes in order, in place of the file's own. */
  saveDetector(name: string, onnx: Blob, labels?: string[]): Promise<Detector> {
    return this.json(this.urls.detector(name, labels), { method: 'PUT', body: onnx });
  }

  async deleteDetector(name: string): Promise<void> {
    await this.call(this.urls.detector(name), { method: 'DELETE' });
  }

  listPresets(): Promise<Preset[]> {
    return this.json(this.urls.api('/presets'));
  }

  async savePreset(name: string, fields: PresetFields): Promise<void> {
    await this.call(this.presetUrl(name), withJson('PUT', fields));
  }

  async deletePreset(name: string): Promise<void> {
    await this.call(this.presetUrl(name), { method: 'DELETE' });
  }

  /** Oldest first. */
  listLayers(media: string): Promise<Layer[]> {
    return this.json(this.urls.api(`${mediaPath(media)}/layers`));
  }

  /** Frames that were never analysed are absent. */
  listResults(layer: string, { first, last }: Partial<FrameRange> = {}): Promise<FrameResult[]> {
    return this.json(this.urls.api(`${layerPath(layer)}/results`, { first, last }));
  }

  listTracks(layer: string): Promise<Track[]> {
    return this.json(this.urls.api(`${layerPath(layer)}/tracks`));
  }

  /** Of the tracks that `propagate` made. */
  listPrompts(layer: string): Promise<TrackPrompts[]> {
    return this.json(this.urls.api(`${layerPath(layer)}/prompts`));
  }

  getCounts(layer: string): Promise<Counts> {
    return this.json(this.urls.api(`${layerPath(layer)}/counts`));
  }

  /** Rejects with the reason if the export would be refused. A browser's download cannot tell it. */
  async checkExport(layer: string, format: ExportFormat, options: ExportOptions = {}): Promise<void> {
    await this.call(this.urls.export(layer, format, { ...options, check: true }));
  }

  /** The caller's own. */
  getHistory(media: string): Promise<EditHistory> {
    return this.json(this.urls.api(`${mediaPath(media)}/history`));
  }

  listAnnotations(media: string): Promise<Annotation[]> {
    return this.json(this.annotationUrl(media));
  }

  /** Replaces the annotation `id`, or else adds one. */
  async saveAnnotation(media: string, fields: AnnotationFields, id?: string): Promise<void> {
    await this.call(this.annotationUrl(media, id), withJson(id === undefined ? 'POST' : 'PUT', fields));
  }

  async deleteAnnotation(media: string, id: string): Promise<void> {
    await this.call(this.annotationUrl(media, id), { method: 'DELETE' });
  }

  private presetUrl(name: string): string {
    return this.urls.api(`/presets/${encodeURIComponent(name)}`);
  }

  private annotationUrl(media: string, id?: string): string {
    return this.urls.api(`${mediaPath(media)}/annotations${id === undefined ? '' : `/${encodeURIComponent(id)}`}`);
  }

  private async json<T>(url: string, call?: Call): Promise<T> {
    return JSON.parse(await this.call(url, call)) as T;
  }

  private async call(url: string, call: Call = {}): Promise<string> {
    let response: Response, body: string;
    try {
      response = await fetch(url, { ...call, headers: { ...bearer(this.options.token), ...call.headers } });
      body = await response.text();
    } catch {
      throw disconnectedError();
    }
    if (response.status === 401) this.options.onUnauthorized?.();
    if (!response.ok) throw httpError(response.status, body);
    return body;
  }
}
