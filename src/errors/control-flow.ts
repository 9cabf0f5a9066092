// Web frameworks throw to redirect, or to answer with a 404. The function has then done its work.
import { causeOf, causesOf, quietly } from './links';

/** Next.js also throws to leave static rendering, when a page turns out to need the request. */
const NEXT_DIGESTS =
  /^(NEXT_(REDIRECT|NOT_FOUND|HTTP_ERROR_FALLBACK|PRERENDER_INTERRUPTED)|DYNAMIC_SERVER_USAGE|BAILOUT_TO_CLIENT_SIDE_RENDERING|HANGING_PROMISE_REJECTION)\b/;

interface Thrown {
  readonly digest?: unknown;
  readonly $$typeof?: unknown;
  readonly isNotFound?: unknown;
  readonly type?: unknown;
  readonly init?: ResponseInit | null;
  readonly status?: unknown;
  readonly url?: unknown;
  readonly bodyUsed?: unknown;
}

function isFromNext(error: unknown): boolean {
  const { digest, $$typeof } = error as Thrown;
  if (typeof digest === 'string') return NEXT_DIGESTS.test(digest);
  return typeof $$typeof === 'symbol' && $$typeof === Symbol.for('react.postpone');
}

/** The status that the framework is asked to answer with. */
function statusAskedBy(thrown: Thrown): unknown {
  if (thrown.isNotFound === true) return 404; // TanStack Router
  if (thrown.type === 'DataWithResponseInit') return thrown.init?.status ?? 200; // React Router's `data()`
  if (typeof thrown.status !== 'number') return undefined;
  // React Router and Remix throw a `Response`. One that came from `fetch` has a URL.
  if (thrown.bodyUsed !== undefined) return thrown.url === '' ? thrown.status : undefined;
  // SvelteKit's `Redirect` and `HttpError` are classes with two fields, and a minifier renames them.
  const isInstance = Object.getPrototypeOf(Object.getPrototypeOf(thrown)) !== null;
  const isSvelteKits =
    !('stack' in thrown) && /^status,(location|body)$/.test(Object.keys(thrown).join());
  return isInstance && isSvelteKits ? thrown.status : undefined;
}

/** An answer of 408, 429 or 5xx says that something has failed, so it is a failure like any other. */
function isOrdinaryAnswer(status: unknown): boolean {
  return typeof status === 'number' && status < 500 && status !== 408 && status !== 429;
}

/** Whether a framework has thrown this to steer its own answer. */
export function isControlFlow(thrown: unknown): boolean {
  if (typeof thrown !== 'object' || !thrown) return false;
  // As Next.js's own `unstable_rethrow` does, this looks inside an error that a driver has wrapped.
  const links = causeOf(thrown) ? causesOf(thrown) : [thrown];
  return !!quietly(() => links.some(isFromNext) || isOrdinaryAnswer(statusAskedBy(thrown)));
}
