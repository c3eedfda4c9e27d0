import type { Job } from '../../client/index.ts';
import { isViewOnly, socket } from '../../state/server/server.ts';
import { IconButton } from '../../ui/Icon.tsx';

interface Props {
  job: Job;
  run: (work: () => Promise<unknown>) => void;
}

/** For a job that has not ended. */
export function JobControls({ job, run }: Props) {
  if (isViewOnly.value) return null;
  const send = (op: 'job.pause' | 'job.resume' | 'job.cancel') => () => run(() => socket.request(op, { job: job.id }));
  return (
    <>
      {job.state === 'paused' ? (
        <IconButton icon="play" label="Resume job" onClick={send('job.resume')} />
      ) : (
        <IconButton icon="pause" label="Pause job" onClick={send('job.pause')} />
      )}
      <IconButton icon="close" label="Cancel job" onClick={send('job.cancel')} />
    </>
  );
}
