import type { Media } from '../../client/index.ts';
import { drafts, tabState } from '../browser/drafts.ts';
import type { Keep } from '../browser/kept.ts';
import { loadFrameTimes } from '../library/library.ts';
import { Playhead } from '../player/playhead.ts';
import { Zoom } from '../player/zoom.ts';
import { Review } from '../review/review.ts';
import { socket } from '../server/server.ts';
import { Conversation } from './conversation.ts';
import { Propagator } from './propagator.ts';
import { Segmenter } from './segmenter.ts';
import { SidePanel } from './sidePanel.ts';
import { UnsavedMasks } from './unsavedMasks.ts';

/** What the parts of the viewer share. */
export interface Workspace {
  media: Media;
  playhead: Playhead;
  segmenter: Segmenter;
  review: Review;
  zoom: Zoom;
  conversation: Conversation;
  propagator: Propagator;
  sidePanel: SidePanel;
  unsaved: UnsavedMasks;
  /** For what is typed about this item and not sent yet. */
  keepDraft: Keep;
}

/** A changed source has other frames, so nothing kept for the old one applies. */
const ownerOf = ({ id, version }: Media) => `${id}:${version}`;
const keptFrame = (media: Media) => tabState.of(ownerOf(media))('frame', 0);

/** Notes the frame for the user's return, and ends what cannot go on unseen. */
export function leaveWorkspace({ media, playhead, conversation }: Workspace): void {
  keptFrame(media).value = playhead.wantedFrame.value;
  conversation.stop();
}

export async function openWorkspace(media: Media): Promise<Workspace> {
  const [keepDraft, keepInTab] = [drafts.of(ownerOf(media)), tabState.of(ownerOf(media))];
  const playhead = new Playhead(await loadFrameTimes(media));
  playhead.seek(keptFrame(media).value);
  const review = new Review(media.id, playhead, keepDraft, keepInTab);
  // They decide which tab opens first.
  await review.layers.refresh();
  const segmenter = new Segmenter(media.id, playhead.restingFrame, keepInTab);
  const propagator = new Propagator(review, keepDraft);
  const conversation = new Conversation(socket, keepDraft);
  const sidePanel = new SidePanel(review.layer.value ? 'Tracks' : 'Mask', conversation.subjectKind, keepInTab);
  return {
    media,
    playhead,
    review,
    segmenter,
    zoom: new Zoom(playhead),
    conversation,
    propagator,
    sidePanel,
    unsaved: new UnsavedMasks(playhead, sidePanel, segmenter, propagator.staged),
    keepDraft,
  };
}
