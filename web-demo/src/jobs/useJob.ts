import { useEffect, useState } from 'preact/hooks';
import { socket } from '../app/server.ts';
import type { Job, TopicEvent } from '../client/index.ts';

type JobView = Pick<Job, 'state' | 'done' | 'total' | 'error'>;

const UNHEARD_OF: JobView = { state: 'queued', done: 0, total: 0 };

function applied(job: JobView, event: TopicEvent<`job/${string}`>): JobView {
  switch (event.type) {
    case 'snapshot':
      return event.job;
    case 'started':
      return { ...job, state: 'running' };
    case 'progress':
      return { state: 'running', done: event.done, total: event.total };
    case 'failed':
      return { ...job, state: 'failed', error: event };
    case 'done':
    case 'cancelled':
      return { ...job, state: event.type };
    default:
      return job;
  }
}

/** Follows a job over the socket. */
export function useJob(id: string | undefined): JobView {
  const [job, setJob] = useState(UNHEARD_OF);
  useEffect(() => {
    setJob(UNHEARD_OF);
    if (id === undefined) return;
    return socket.subscribe(`job/${id}`, {
      onEvent: (event) => setJob((current) => applied(current, event)),
      onError: ({ message }) => setJob({ ...UNHEARD_OF, state: 'failed', error: { code: 'not_found', message } }),
    });
  }, [id]);
  return job;
}
