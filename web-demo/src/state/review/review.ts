import { computed, effect, type Signal, signal, untracked } from '@preact/signals';
import type {
  Box,
  EditDone,
  FrameRange,
  Layer,
  LayerEdits,
  MediaChange,
  ObjectFields,
  Track,
} from '../../client/index.ts';
import { messageOf } from '../../ui/format.ts';
import type { Outcome } from '../../ui/Toast.tsx';
import type { Keep } from '../browser/kept.ts';
import { replaceRoute, route, viewerHref } from '../browser/route.ts';
import type { Playhead } from '../player/playhead.ts';
import { Remote } from '../server/remote.ts';
import { http, socket } from '../server/server.ts';
import { defaultLayer } from './defaultLayer.ts';
import { type Direction, refused, travelled } from './direction.ts';
import { LayerView } from './layerView.ts';

const DRAWN_LAYER_NAME = 'Drawn';

interface DrawnBox {
  frame: number;
  box: Box;
}

/** One media item's layers, annotations and history, and the edits to them. */
export class Review {
  readonly layers = new Remote(() => this.loadLayers());
  readonly annotations = new Remote(() => http.listAnnotations(this.mediaId));
  readonly history = new Remote(() => http.getHistory(this.mediaId));
  /** What the next annotation or analysis covers. */
  readonly marks: Signal<Partial<FrameRange>>;
  /** A box that has been drawn, and awaits its track or label. */
  readonly draft: Signal<DrawnBox | undefined>;
  readonly editFailure = signal<string | undefined>(undefined);
  /** Of a step whose effect the user might miss. */
  readonly outcome = signal<Outcome | undefined>(undefined);

  private defaultLayerId: string | undefined;

  /** The one that the address names, or else the default. */
  readonly layer = computed(() => {
    const layers = this.layers.data.value ?? [];
    const wanted = route.value.page === 'viewer' ? route.value.layerId : undefined;
    return layers.find(({ id }) => id === wanted) ?? layers.find(({ id }) => id === this.defaultLayerId);
  });
  private readonly viewableId = computed(() => (this.layer.value?.stale ? undefined : this.layer.value?.id));
  /** A stale layer has none, so nothing can draw or edit it. */
  readonly view = computed(() => {
    const id = this.viewableId.value;
    return id === undefined ? undefined : new LayerView(id, this.playhead);
  });

  constructor(
    readonly mediaId: string,
    private readonly playhead: Playhead,
    keepDraft: Keep,
    keepInTab: Keep,
  ) {
    this.marks = keepDraft('marks', {});
    this.draft = keepInTab<DrawnBox | undefined>('box', undefined);
  }

  /** Keeps it up to date, until the returned function is called. */
  start(): () => void {
    const unsubscribe = socket.subscribe(`media/${this.mediaId}`, {
      onEvent: (event) => event.type === 'changed' && this.onChange(event),
      onGap: () => this.refresh(),
    });
    const stopView = effect(() => {
      const view = this.view.value;
      return untracked(() => view?.start());
    });
    return () => {
      unsubscribe();
      stopView();
    };
  }

  refresh(): void {
    this.onChange({ layer: this.view.value?.id });
  }

  async showLayer(id: string): Promise<void> {
    if (!this.layers.data.value?.some((layer) => layer.id === id)) await this.layers.refresh();
    const here = route.value;
    // The user may have left while an answer was on its way.
    if (here.page === 'viewer' && here.mediaId === this.mediaId) replaceRoute(viewerHref(this.mediaId, id));
  }

  mark(end: keyof FrameRange, frame: number): void {
    const marks: Partial<FrameRange> = { ...this.marks.value, [end]: frame };
    const areCrossed = (marks.first ?? 0) > (marks.last ?? Infinity);
    this.marks.value = areCrossed ? { [end]: frame } : marks;
  }

  /** Shows the failure, if any, and then gives undefined. */
  async attempt<T>(work: () => Promise<T>): Promise<T | undefined> {
    this.editFailure.value = undefined;
    this.outcome.value = undefined;
    try {
      return await work();
    } catch (error) {
      this.editFailure.value = messageOf(error);
    }
  }

  /** Edits the shown layer. Resolves once the tracks show the outcome. */
  async edit<Op extends keyof LayerEdits>(op: Op, fields: LayerEdits[Op]): Promise<EditDone | undefined> {
    const view = this.view.value;
    if (!view) return undefined;
    const done = await this.attempt(() =>
      socket.request<keyof LayerEdits>(op, { ...(fields as LayerEdits[keyof LayerEdits]), layer: view.id }),
    );
    await view.tracks.refresh();
    return done;
  }

  /** Saves a box or a mask, in a new layer if none is shown, and selects its track. */
  async saveObject(fields: ObjectFields): Promise<boolean> {
    if (!this.view.value) await this.attempt(() => this.createLayer());
    const done = await this.edit('object.set', fields);
    if (done) this.view.value?.select(done.track ?? fields.track);
    return done !== undefined;
  }

  /** The box moves at once, and back if the server refuses. */
  async moveSelectedObject(box: Box): Promise<void> {
    const view = this.view.value;
    const [result, moved] = [view?.result.value, view?.selectedObject.value];
    if (!view || !result || !moved) return;
    const { frame, objects } = result;
    view.results.put({ ...result, objects: objects.map((object) => (object === moved ? { ...moved, box } : object)) });
    await this.edit('object.set', { frame, track: moved.track, box });
    view.results.invalidate({ first: frame, last: frame });
  }

  deleteSelectedObject(): void {
    const [frame, object] = [this.playhead.restingFrame.value, this.view.value?.selectedObject.value];
    if (frame !== null && object) void this.edit('object.delete', { frame, track: object.track });
  }

  /** Undoes or redoes the user's last edit, says which it was, and shows where. */
  async travel(direction: Direction): Promise<void> {
    const [view, tracks] = [this.view.value, this.view.value?.tracksByNumber.value];
    try {
      const change = await socket.request(direction, { media: this.mediaId });
      this.outcome.value = travelled(direction, change.description);
      await this.reveal(change, view?.id === change.layer ? tracks : undefined);
    } catch (error) {
      this.outcome.value = refused(direction, error);
    }
  }

  /** Where the change names no track, one that is not among `tracksBefore` has come back. */
  private async reveal(
    { layer, first, last, track }: MediaChange,
    tracksBefore?: ReadonlyMap<number, Track>,
  ): Promise<void> {
    if (layer) await this.showLayer(layer);
    const frame = this.playhead.wantedFrame.value;
    if (first !== undefined) this.playhead.seek(first <= frame && frame <= (last ?? first) ? frame : first);
    const view = this.view.value;
    if (!view || view.id !== layer) return;
    await view.tracks.refresh();
    const changed = view.tracks.data.value?.find((other) =>
      track === undefined ? tracksBefore?.has(other.track) === false : other.track === track,
    );
    if (!changed) return;
    view.unhide(changed);
    if (first === undefined) view.reveal(changed);
    else view.select(changed.track);
  }

  private async loadLayers(): Promise<Layer[]> {
    const layers = await http.listLayers(this.mediaId);
    // It is chosen once, so that no job's start or end swaps the layer under the user's hands.
    const isUsable = layers.some(({ id, stale }) => id === this.defaultLayerId && !stale);
    if (!isUsable) this.defaultLayerId = defaultLayer(layers)?.id;
    return layers;
  }

  private async createLayer(): Promise<void> {
    const { layer } = await socket.request('layer.create', { media: this.mediaId, name: DRAWN_LAYER_NAME });
    if (layer) await this.showLayer(layer);
  }

  private onChange(change: MediaChange): void {
    for (const remote of [this.layers, this.annotations, this.history]) void remote.refresh();
    const view = this.view.value;
    if (view && change.layer === view.id) void view.refresh(change);
  }
}
