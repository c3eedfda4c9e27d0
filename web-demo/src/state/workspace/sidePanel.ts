import { computed, type ReadonlySignal, type Signal } from '@preact/signals';
import type { Keep } from '../browser/kept.ts';
import { isViewOnly } from '../server/server.ts';
import type { SubjectKind } from './conversation.ts';

const TAB_NAMES = ['Tracks', 'Mask', 'Chat', 'Annotations', 'Details'] as const;
export type TabName = (typeof TAB_NAMES)[number];

const MODEL_TABS: TabName[] = ['Mask', 'Chat'];
const EDITING_TABS: TabName[] = ['Tracks', 'Mask'];

/** Which tab is open, and so what the pointer and the keys do to the picture. */
export class SidePanel {
  private readonly chosen: Signal<TabName | undefined>;

  readonly offered = computed(() => TAB_NAMES.filter((name) => !(isViewOnly.value && MODEL_TABS.includes(name))));
  readonly tab = computed(() => {
    const wanted = this.chosen.value ?? this.firstTab;
    return this.offered.value.includes(wanted) ? wanted : 'Tracks';
  });
  /** Masks cost the server an encoding of each frame, so Chat makes them only for a question about an object. */
  readonly showsClickedMask = computed(
    () => this.tab.value === 'Mask' || (this.tab.value === 'Chat' && this.subjectKind.value === 'object'),
  );
  readonly showsStagedObjects = computed(() => this.tab.value === 'Mask');
  /** Elsewhere an object is selected only to point at it. */
  readonly editsObjects = computed(() => !isViewOnly.value && EDITING_TABS.includes(this.tab.value));

  constructor(
    private readonly firstTab: TabName,
    private readonly subjectKind: ReadonlySignal<SubjectKind>,
    keep: Keep,
  ) {
    this.chosen = keep<TabName | undefined>('tab', undefined);
  }

  open(tab: TabName): void {
    this.chosen.value = tab;
  }
}
