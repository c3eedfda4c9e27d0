import { checkAccess, http, needsToken, socket } from '../state/server/server.ts';

async function connect(): Promise<void> {
  // The socket goes on trying a server that is down.
  await checkAccess().catch(() => undefined);
  if (!needsToken.value) socket.open();
}

export async function signIn(token: string): Promise<void> {
  await http.startSession(token);
  // An open socket would keep the role of the earlier token.
  socket.close();
  needsToken.value = false;
  await connect();
}

/** Takes the token out of a `#token=` link, so that it stays out of bookmarks and screen shares. */
function takeLinkToken(): string | null {
  // A plus sign in a token is not a space.
  const token = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B')).get('token');
  if (token !== null) history.replaceState(null, '', location.pathname);
  return token;
}

export function startSession(): void {
  const followTokenLink = () => {
    const token = takeLinkToken();
    if (token) signIn(token).catch(connect);
    return Boolean(token);
  };
  // Pasting the link into an open tab does not reload it.
  addEventListener('hashchange', followTokenLink);
  if (!followTokenLink()) void connect();
}
