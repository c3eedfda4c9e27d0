import type { Subject } from '../../state/workspace/conversation.ts';
import { pointedObject } from '../../state/workspace/pointedObject.ts';
import type { Workspace } from '../../state/workspace/workspace.ts';

/** What the next question would be about; undefined while no object is chosen. */
export function currentSubject(workspace: Workspace): Subject | undefined {
  const { media, playhead, review, conversation } = workspace;
  switch (conversation.subjectKind.value) {
    case 'frame': {
      const frame = playhead.wantedFrame.value;
      const title = media.kind === 'image' ? 'The picture' : `Frame ${frame}`;
      return { title, part: { type: 'frame', media: media.id, frame } };
    }
    case 'range': {
      const { first = 0, last = playhead.times.lastFrame } = review.marks.value;
      return { title: `Frames ${first} – ${last}`, part: { type: 'clip', media: media.id, first, last } };
    }
    case 'object': {
      const object = pointedObject(workspace);
      if (!object) return undefined;
      const title = `${object.title}${media.kind === 'image' ? '' : ` on frame ${object.shape.frame}`}`;
      return { title, part: { type: 'frame', media: media.id, ...object.shape } };
    }
  }
}
