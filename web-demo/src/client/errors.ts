import type { ErrorCode } from './wire.ts';

/** The server's codes, and the two ways in which a request ends without a verdict from it. */
export type FailureCode = ErrorCode | 'cancelled' | 'disconnected';

export class FramewireError extends Error {
  override readonly name = 'FramewireError';

  constructor(
    readonly code: FailureCode,
    message: string,
  ) {
    super(message);
  }
}

export function hasCode(error: unknown, ...codes: FailureCode[]): boolean {
  return error instanceof FramewireError && codes.includes(error.code);
}

export function cancelledError(): FramewireError {
  return new FramewireError('cancelled', 'The request was cancelled.');
}

export function disconnectedError(): FramewireError {
  return new FramewireError('disconnected', 'The server cannot be reached. Check that it is running, and try again.');
}

/** The error in an HTTP body. A proxy's body is not in our format, so the status stands in. */
export function httpError(status: number, body: string): FramewireError {
  try {
    const { code, message } = JSON.parse(body) as { code?: ErrorCode; message?: unknown };
    if (code && typeof message === 'string') return new FramewireError(code, message);
  } catch {
    // Not JSON.
  }
  return new FramewireError(status === 401 ? 'unauthorized' : 'internal', `The server answered with HTTP ${status}.`);
}
