import type { ComponentChildren } from 'preact';
import type { Playhead } from '../../state/player/playhead.ts';
import { Swatch } from '../../ui/Swatch.tsx';

interface Props {
  title: string;
  colour: string;
  promptedFrames: number[];
  playhead: Playhead;
  /** What can be done to it. */
  children: ComponentChildren;
}

export function ObjectRow({ title, colour, promptedFrames, playhead, children }: Props) {
  return (
    <li class="object-row" aria-label={title}>
      <div class="row">
        <Swatch colour={colour} />
        <strong class="grow ellipsis">{title}</strong>
        {children}
      </div>
      <div class="chips" role="group" aria-label="Prompted frames">
        {promptedFrames.map((frame) => (
          <button key={frame} type="button" onClick={() => playhead.seek(frame)}>
            {`Frame ${frame}`}
          </button>
        ))}
      </div>
    </li>
  );
}
