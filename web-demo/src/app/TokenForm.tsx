import { useRef } from 'preact/hooks';
import { Failure } from '../ui/Callout.tsx';
import { submitting } from '../ui/Field.tsx';
import { useAction } from '../ui/useAction.ts';
import { signIn } from './session.ts';

export function TokenForm() {
  const input = useRef<HTMLInputElement>(null);
  const { busy, failure, run } = useAction();
  const submit = submitting(() => run(() => signIn(input.current?.value.trim() ?? '')));
  return (
    <main class="centred">
      <form class="token-form stack" onSubmit={submit}>
        <h1>Sign in to Framewire</h1>
        <p class="muted">
          This server needs its access token. Open the link it printed at start-up, or paste the token.
        </p>
        <input ref={input} type="password" aria-label="Access token" placeholder="Access token" required autofocus />
        <Failure message={failure} />
        <button class="primary" disabled={busy}>
          Sign in
        </button>
      </form>
    </main>
  );
}
