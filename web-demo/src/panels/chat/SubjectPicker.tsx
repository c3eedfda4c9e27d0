import type { Workspace } from '../../state/workspace/workspace.ts';
import { Failure } from '../../ui/Callout.tsx';
import { RangeFields } from '../../ui/RangeFields.tsx';
import { Segmented } from '../../ui/Segmented.tsx';
import { currentSubject } from './subject.ts';

const KINDS = [
  { value: 'frame', name: 'Frame' },
  { value: 'range', name: 'Range' },
  { value: 'object', name: 'Object' },
] as const;

export function SubjectPicker(workspace: Workspace) {
  const { media, playhead, segmenter, review, conversation } = workspace;
  const kind = conversation.subjectKind;
  const choices = KINDS.filter(({ value }) => value !== 'range' || media.kind === 'video');
  const selection = kind.value === 'object' ? segmenter.visible.value : undefined;
  const hint = selection?.pending ? 'Finding the mask…' : 'Click an object in the picture, or select a track.';
  return (
    <>
      <Segmented label="Ask about" choices={choices} chosen={kind} />
      {kind.value === 'range' ? (
        <RangeFields
          times={playhead.times}
          range={review.marks.value}
          fallback={{ first: 0, last: playhead.times.lastFrame }}
          onInput={(typed) => (review.marks.value = typed)}
        />
      ) : (
        <small class="muted ellipsis">{currentSubject(workspace)?.title ?? hint}</small>
      )}
      <Failure message={selection?.failure} onRetry={() => segmenter.amend()} />
    </>
  );
}
