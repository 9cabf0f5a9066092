import { readsAsNetwork } from '../errors/classify';
import { type Failure, linksIn } from '../errors/failure';
import { type ErrorFields, fieldsOf } from '../errors/links';
import { TIMEOUT } from '../errors/states';

const NEVER_CONNECTED_CODES: unknown[] = [
  'ECONNREFUSED',
  'ENOTFOUND',
  'EAI_AGAIN',
  'UND_ERR_CONNECT_TIMEOUT',
];

const TRANSIENT_CODES: unknown[] = [
  ...NEVER_CONNECTED_CODES,
  'ECONNRESET',
  'EPIPE',
  'EADDRNOTAVAIL',
  'EHOSTDOWN',
  'EHOSTUNREACH',
  'ENETDOWN',
  'ENETRESET',
  'ENETUNREACH',
  'UND_ERR_SOCKET',
  'UND_ERR_RES_CONTENT_LENGTH_MISMATCH', // closed mid-body, with `Connection: close`
  'ERR_HTTP2_GOAWAY_SESSION',
  'ERR_HTTP2_STREAM_ERROR',
  'ERR_NETWORK', // axios, where the platform says no more
  'ConnectionRefused', // Bun 1.2, as are the next two
  'ConnectionClosed',
  'FailedToOpenSocket',
];

/** Deno's wording, and axios's for a body that was cut short. Neither comes with a useful code. */
const TRANSIENT_MESSAGE = /^error sending request|\(os error \d+\)$|^stream has been aborted$/;

/** Clients wrap every transport failure alike, so only the innermost errors say what happened. */
function rootsOf(failure: Failure): ErrorFields[] {
  return linksIn(failure)
    .map(fieldsOf)
    .filter(({ cause, errors }) => !cause && !Array.isArray(errors));
}

function isTransientRoot(root: ErrorFields): boolean {
  const message = typeof root.message === 'string' ? root.message : '';
  if (TRANSIENT_CODES.includes(root.code)) return true;
  return (readsAsNetwork(root) || TRANSIENT_MESSAGE.test(message)) && !/certificate/.test(message);
}

/** Whether the network failed in a way that may pass. A bad certificate or URL will not. */
export function isTransient(failure: Failure): boolean {
  return failure.kind === TIMEOUT || rootsOf(failure).some(isTransientRoot);
}

/** Whether the last connection, to every address tried, failed before a byte could be sent. */
export function neverConnected(failure: Failure): boolean {
  const roots = rootsOf(failure) as { code?: unknown; syscall?: unknown }[];
  return (
    roots.length > 0 &&
    roots.every(
      ({ code, syscall }) => syscall === 'connect' || NEVER_CONNECTED_CODES.includes(code),
    )
  );
}
