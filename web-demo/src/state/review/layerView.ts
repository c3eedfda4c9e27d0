import { computed, effect, signal, untracked } from '@preact/signals';
import type { FrameRange, Track, TrackedObject } from '../../client/index.ts';
import { labelColour, objectColour } from '../../ui/labelColour.ts';
import { currentJobOf } from '../jobs/jobs.ts';
import type { Playhead } from '../player/playhead.ts';
import { Remote } from '../server/remote.ts';
import { http, socket } from '../server/server.ts';
import { ResultWindows } from './resultWindows.ts';

/** People watch masks spread along the timeline, to see when to step in. */
const MASK_TIMELINE_PAUSE_MS = 400;

export function trackTitle({ track, label, name }: Pick<Track, 'track' | 'label' | 'name'>): string {
  return name || `${label} ${track}`;
}

/** One layer as it is being looked at: its results, the filters on them, and the selection. */
export class LayerView {
  readonly results: ResultWindows;
  readonly tracks = new Remote(() => http.listTracks(this.id));
  readonly counts = new Remote(() => http.getCounts(this.id));
  readonly prompts = new Remote(() => http.listPrompts(this.id));
  readonly hiddenLabels = signal<readonly string[]>([]);
  readonly leastScore = signal(0);
  /** Track numbers, in the order of choosing. */
  private readonly chosen = signal<readonly number[]>([]);

  readonly job = computed(() => currentJobOf(this.id));
  readonly jobId = computed(() => this.job.value?.id);
  readonly tracksByNumber = computed(() => new Map(this.tracks.data.value?.map((track) => [track.track, track])));
  /** Each tracked mask's place among them, by track number. */
  readonly promptedRanks = computed(() => new Map(this.prompts.data.value?.map(({ track }, rank) => [track, rank])));
  readonly tracksPerLabel = computed(() => {
    const counts = new Map<string, number>();
    for (const { label } of this.tracks.data.value ?? []) counts.set(label, (counts.get(label) ?? 0) + 1);
    return counts;
  });
  readonly shownTracks = computed(() => this.tracks.data.value?.filter((track) => this.passesFilters(track)) ?? []);
  readonly selection = computed(() => this.chosen.value.flatMap((track) => this.tracksByNumber.value.get(track) ?? []));
  readonly selected = computed<Track | undefined>(() => this.selection.value[0]);
  readonly selectedRow = computed(() => this.shownTracks.value.findIndex((track) => track === this.selected.value));

  /** Of the frame on screen. */
  readonly result = computed(() => {
    const frame = this.playhead.shownFrame.value;
    return frame === null ? undefined : this.results.at(frame);
  });
  readonly shownObjects = computed(
    () => this.result.value?.objects.filter((object) => this.passesFilters(object)) ?? [],
  );
  readonly selectedObject = computed(() => this.shownObjects.value.find(({ track }) => track === this.chosen.value[0]));

  constructor(
    readonly id: string,
    readonly playhead: Playhead,
  ) {
    this.results = new ResultWindows((range) => http.listResults(id, range), playhead.times.lastFrame);
  }

  /** Keeps it up to date, until the returned function is called. */
  start(): () => void {
    const isRunning = computed(() => this.job.value?.state === 'running');
    const stops = [
      effect(() => this.results.follow(this.playhead.wantedFrame.value)),
      effect(() => this.followJob(this.jobId.value)),
      // Also when a job stops: its last results may still have been on their way.
      effect(() => {
        void [isRunning.value, this.jobId.value];
        untracked(() => void this.refresh());
      }),
    ];
    return () => stops.forEach((stop) => stop());
  }

  async refresh(range?: Partial<FrameRange>): Promise<void> {
    this.results.invalidate(range);
    await Promise.all([this.tracks.refresh(), this.counts.refresh(), this.prompts.refresh()]);
  }

  colourOf({ track, label }: Pick<Track, 'track' | 'label'>): string {
    const rank = this.promptedRanks.value.get(track);
    return rank === undefined ? labelColour(label) : objectColour(rank);
  }

  select(track: number | undefined): void {
    this.chosen.value = track === undefined ? [] : [track];
  }

  toggleSelected(track: number): void {
    this.chosen.value = toggled(
      this.selection.value.map((selected) => selected.track),
      track,
    );
  }

  toggleLabel(label: string): void {
    this.hiddenLabels.value = toggled(this.hiddenLabels.value, label);
  }

  /** Loosens the filters as far as the track needs. */
  unhide({ label, score }: Track): void {
    if (this.hiddenLabels.value.includes(label)) this.toggleLabel(label);
    if (score < this.leastScore.value) this.leastScore.value = 0;
  }

  /** Selects a track, and goes to its start unless it is on screen. */
  reveal({ track, first, spans }: Track): void {
    this.select(track);
    const frame = this.playhead.wantedFrame.value;
    if (!spans.some(([from, to]) => from <= frame && frame <= to)) this.playhead.seek(first);
  }

  selectNeighbour(step: 1 | -1): void {
    const track = this.shownTracks.value[Math.max(0, this.selectedRow.value + step)];
    if (track) this.reveal(track);
  }

  private passesFilters({ label, score }: Track | TrackedObject): boolean {
    return score >= this.leastScore.value && !this.hiddenLabels.value.includes(label);
  }

  private followJob(jobId: string | undefined): (() => void) | undefined {
    if (jobId === undefined) return undefined;
    return socket.subscribe(`job/${jobId}`, {
      onEvent: (event) => {
        if (event.type !== 'result') return;
        this.results.put(event);
        const pauseMs = this.job.value?.kind === 'propagation' ? MASK_TIMELINE_PAUSE_MS : undefined;
        this.tracks.refreshSoon(pauseMs);
        this.counts.refreshSoon(pauseMs);
      },
      onGap: () => void this.refresh(),
    });
  }
}

function toggled<T>(items: readonly T[], item: T): T[] {
  return items.includes(item) ? items.filter((other) => other !== item) : [...items, item];
}
