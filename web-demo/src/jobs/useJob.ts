import { useEffect, useState } from 'preact/hooks';
import { socket } from '../app/server.ts';
import type { Job, TopicEvent } from '../client/index.ts';

type JobView = Pick<Job, 'state' | 'done' | 'total' | 'error'>;

const UNHEARD_OF: JobView = { state: 'queued', done: 0, total: 0 };

function applied(job: JobView, event: TopicEvent<`job/${string}`>): JobView {
  switch (event.type) {
    case 'lagged':
      return job;
    case 'progress':
      return { ...job, done: event.done, total: event.total };
    default:
      return event;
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
