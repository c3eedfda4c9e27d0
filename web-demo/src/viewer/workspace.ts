import { socket } from '../app/server.ts';
import { Conversation } from '../chat/conversation.ts';
import type { Media } from '../client/index.ts';
import { loadFrameTimes } from '../library/library.ts';
import { Playhead } from '../player/playhead.ts';
import { Propagator } from '../propagate/propagator.ts';
import { Review } from '../review/review.ts';
import { Segmenter } from '../segment/segmenter.ts';
import { Zoom } from '../timeline/zoom.ts';

/** What the parts of the viewer share. */
export interface Workspace {
  media: Media;
  playhead: Playhead;
  segmenter: Segmenter;
  review: Review;
  zoom: Zoom;
  conversation: Conversation;
  propagator: Propagator;
}

const placeKey = ({ id, version }: Media) => `frame:${id}:${version}`;

/** For a reload of this tab. */
export function rememberPlace({ media, playhead }: Workspace): void {
  sessionStorage.setItem(placeKey(media), String(playhead.wantedFrame.value));
}

export async function openWorkspace(media: Media): Promise<Workspace> {
  const playhead = new Playhead(await loadFrameTimes(media));
  playhead.seek(Number(sessionStorage.getItem(placeKey(media))) || 0);
  sessionStorage.removeItem(placeKey(media));
  const review = new Review(media.id, playhead);
  // They decide which tab opens first.
  await review.layers.refresh();
  return {
    media,
    playhead,
    review,
    segmenter: new Segmenter(media.id, playhead.restingFrame),
    zoom: new Zoom(playhead),
    conversation: new Conversation(socket),
    propagator: new Propagator(review),
  };
}
