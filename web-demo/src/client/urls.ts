import type { ExportFormat, FrameRange, Media } from './wire.ts';

type Query = Record<string, string | number | boolean | undefined>;
export type MediaRef = Pick<Media, 'id' | 'version'>;

export interface ExportOptions extends Partial<FrameRange> {
  /** Leaves objects without a mask out of `yolo_seg`, which otherwise refuses them. */
  boxes?: 'skip';
  /** Only asks whether the export would start. */
  check?: boolean;
}

export function mediaPath(id: string): string {
  return `/media/${encodeURIComponent(id)}`;
}

export function layerPath(id: string): string {
  return `/layers/${encodeURIComponent(id)}`;
}

/** Addresses for consumers that cannot send a header: sockets, `<video>` and `<img>`. */
export class Urls {
  /** A page on another origin has no cookie, and passes a ticket. */
  constructor(
    private readonly baseUrl: string,
    private readonly ticket?: string,
  ) {}

  api(path: string, query: Query = {}): string {
    const url = new URL(`${this.baseUrl.replace(/\/$/, '')}/v1${path}`);
    for (const [name, value] of Object.entries({ ...query, ticket: this.ticket })) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    return url.href;
  }

  socket(): string {
    return this.api('/ws').replace(/^http/, 'ws');
  }

  upload(name: string): string {
    return this.api('/media', { name });
  }

  /** `labels` name an upload's classes in order, in place of the file's own. */
  detector(name: string, labels?: string[]): string {
    return this.api(`/detectors/${encodeURIComponent(name)}`, { labels: labels?.join(',') });
  }

  play(media: MediaRef): string {
    return this.versioned(media, 'play');
  }

  timestamps(media: MediaRef): string {
    return this.versioned(media, 'timestamps');
  }

  thumbnail(media: MediaRef): string {
    return this.versioned(media, 'thumbnail.jpg');
  }

  filmstrip(media: MediaRef, tiles: number, heightPx: number): string {
    return this.versioned(media, 'filmstrip.jpg', { count: tiles, height: heightPx });
  }

  frame(media: MediaRef, frame: number, options: { format?: 'jpg' | 'png'; widthPx?: number } = {}): string {
    return this.versioned(media, `frames/${frame}.${options.format ?? 'jpg'}`, { width: options.widthPx });
  }

  /** A new `version` gets past caches. */
  trackThumbnail(layer: string, track: number, version?: string): string {
    return this.api(`${layerPath(layer)}/tracks/${track}/thumbnail.jpg`, { v: version });
  }

  export(layer: string, format: ExportFormat, options: ExportOptions = {}): string {
    return this.api(`${layerPath(layer)}/export`, { format, ...options });
  }

  // The version keeps caches from serving a source that has since changed.
  private versioned(media: MediaRef, resource: string, query: Query = {}): string {
    return this.api(`${mediaPath(media.id)}/${resource}`, { ...query, v: media.version });
  }
}
