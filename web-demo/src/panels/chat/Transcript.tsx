import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Workspace } from '../../state/workspace/workspace.ts';
import { TurnView } from './TurnView.tsx';

const NEAR_END_PX = 24;

/** Follows a growing reply, unless the reader has scrolled back since the question. */
export function Transcript({ conversation, playhead }: Workspace) {
  const turns = conversation.turns.value;
  const scroller = useRef<HTMLDivElement>(null);
  const isFollowing = useRef(true);
  useLayoutEffect(() => void (isFollowing.current = true), [turns.length]);
  useLayoutEffect(() => {
    if (isFollowing.current) scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }, [turns]);
  const lastTopPx = useRef(0);
  const noteScroll = ({ scrollTop, scrollHeight, clientHeight }: Element) => {
    // The event comes late, when the reply may have grown: only a move back means that the reader left.
    if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX) isFollowing.current = true;
    else if (scrollTop < lastTopPx.current) isFollowing.current = false;
    lastTopPx.current = scrollTop;
  };
  return (
    <div class="transcript">
      <div
        ref={scroller}
        class="filling"
        role="log"
        aria-label="Conversation"
        onScroll={(event) => noteScroll(event.currentTarget)}
      >
        {turns.map((turn, index) => (
          <TurnView
            key={index}
            turn={turn}
            playhead={playhead}
            onRetry={turn === turns.at(-1) ? () => void conversation.retry() : undefined}
          />
        ))}
        {turns.length === 0 && (
          <p class="centred muted">Ask about this frame, a range of frames, or one object. The model can be wrong.</p>
        )}
      </div>
    </div>
  );
}
