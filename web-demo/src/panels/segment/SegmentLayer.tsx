import { useComputed } from '@preact/signals';
import { useMemo } from 'preact/hooks';
import type { Media } from '../../client/index.ts';
import type { Playhead } from '../../state/player/playhead.ts';
import type { Segmenter } from '../../state/workspace/segmenter.ts';
import { Gestures } from './gestures.ts';
import { MaskCanvas } from './MaskCanvas.tsx';
import { PromptMarks } from './PromptMarks.tsx';
import './segment.css';
import { segmentTarget } from './segmentTarget.ts';
import { useHoverPreview } from './useHoverPreview.ts';
import { usePrepare } from './usePrepare.ts';

interface Props {
  media: Media;
  playhead: Playhead;
  segmenter: Segmenter;
}

/** Lies over the picture: takes prompts, and shows them with their mask. */
export function SegmentLayer({ media, playhead, segmenter }: Props) {
  const gestures = useMemo(() => new Gestures(media, segmentTarget(media, playhead, segmenter)), [playhead, segmenter]);
  // Only ahead of a frame's first prompt.
  const previewTarget = useComputed(() => (segmenter.visible.value ? undefined : gestures.aim.value));
  const preview = useHoverPreview(media.id, playhead.restingFrame, previewTarget);
  usePrepare(media.id, playhead.restingFrame);
  const { points, box } = segmenter.prompt;
  const chosen = segmenter.chosenMask.value;
  return (
    <div
      class="pointer-layer"
      role="application"
      aria-label="Picture. W, A, S and D move a crosshair; Enter adds a point."
      tabIndex={0}
      {...gestures.handlers}
    >
      <MaskCanvas mask={chosen ?? preview.value} isPreview={!chosen} />
      <PromptMarks
        media={media}
        points={points}
        box={gestures.draggedBox.value ?? box}
        crosshair={gestures.crosshair.value}
      />
    </div>
  );
}
