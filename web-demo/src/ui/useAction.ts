import { useState } from 'preact/hooks';
import { messageOf } from './format.ts';

export type Action = ReturnType<typeof useAction>;

/** Tracks work that the user started, so that a component can show that it is busy or why it failed. */
export function useAction() {
  const [state, setState] = useState<{ busy: boolean; failure?: string }>({ busy: false });
  const run = (work: () => Promise<unknown>): void => {
    setState({ busy: true });
    work().then(
      () => setState({ busy: false }),
      (error: unknown) => setState({ busy: false, failure: messageOf(error) }),
    );
  };
  return { ...state, run };
}
