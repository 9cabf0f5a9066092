import { Queue } from '../queue';
import { reasonOf, unwatchAbort, watchAbort } from './abort-watch';

// What an attempt returned, such as a stream, may go on listening to the attempt's signal, and
// rarely says when it has finished. So the caller's signal reaches that one weakly, and the result
// keeps the link alive. All of this is kept for each caller's signal, and goes when that does.

type Unlink = () => void;

interface Followers {
  readonly controllers: WeakMap<object, AbortController>;
  readonly collected: FinalizationRegistry<Unlink> | undefined;
  /** Where the runtime cannot tell what is in use, only the latest links are kept. */
  readonly latest: Queue<Unlink>;
}

const LATEST_KEPT = 1000;

const followersOf = /* @__PURE__ */ new WeakMap<AbortSignal, Followers>();

// These two stand apart from `followWeakly`, whose closures would hold the controller strongly.

const callIt = (unlink: Unlink): void => unlink();

function link(parent: AbortSignal, target: { deref(): AbortController | undefined }): Unlink {
  const follow = (): void => target.deref()?.abort(reasonOf(parent));
  watchAbort(parent, follow);
  return () => unwatchAbort(parent, follow);
}

/** Aborts `controller` with `parent` for as long as its signal, or any of `holders`, is in use. */
export function followWeakly(
  parent: AbortSignal,
  controller: AbortController,
  holders: unknown[],
): Unlink {
  const followers = followersOf.get(parent) ?? {
    controllers: new WeakMap(),
    collected: globalThis.FinalizationRegistry && new FinalizationRegistry(callIt),
    latest: new Queue(),
  };
  followersOf.set(parent, followers);
  const { controllers, collected, latest } = followers;
  for (const holder of [controller.signal, ...holders]) {
    if (Object(holder) === holder) controllers.set(holder as object, controller);
  }

  const unlink = link(parent, collected ? new WeakRef(controller) : { deref: () => controller });
  if (collected) collected.register(controller, unlink);
  else latest.push(unlink);
  if (latest.size > LATEST_KEPT) latest.shift()?.();
  return unlink;
}
