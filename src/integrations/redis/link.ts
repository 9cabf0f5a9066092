import { Alarm } from '../../signals/alarm';
import { TimeoutError } from '../../errors/timeout-error';
import { notify } from '../../observe/events';
import type { RunScript } from './client';
import type { Message, Reply } from './protocol';

/** How long calls wait for an answer, and how long they then go on alone before Redis is tried again. */
export const PATIENCE = 1000;

/** A client may never settle a command, so one more is sent after this long. */
const GIVE_UP_AFTER = 10_000;

/** The keys of one name. They share a hash tag, so a cluster keeps them on one node. */
function keysOf(name: string): string[] {
  const escaped = name.replace(
    /[^\w.:/-]/g,
    (character) => `%${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  return ['state', 'log', 'line', 'due'].map(
    (part) => `retry-executor:v1:{throttle:${escaped}}:${part}`,
  );
}

/** The way to one name's keys, and whether it is working. */
export class Link {
  private readonly keys: string[];
  /** While Redis is away: when it may be tried again. */
  private awayUntil: number | undefined = undefined;

  constructor(
    private readonly runScript: RunScript,
    name: string,
    private readonly onError: (error: unknown) => unknown,
  ) {
    this.keys = keysOf(name);
  }

  get isAway(): boolean {
    return this.awayUntil !== undefined;
  }

  /** Whether a message may be sent. While Redis is away, one at a time finds out if it is back. */
  isWorthTrying(now: number): boolean {
    return now >= (this.awayUntil ?? 0);
  }

  /** Never rejects. It gives nothing if Redis fails, or is too slow for calls that are waiting. */
  send(message: Message): Promise<Reply | undefined> {
    if (this.isAway) this.awayUntil = performance.now() + GIVE_UP_AFTER;
    return new Promise((resolve) => {
      const fail = (error: unknown, pause: number): void => {
        this.awayUntil = performance.now() + pause;
        notify([this.onError], (listener) => listener(error));
        resolve(undefined);
      };
      const expire = (): void =>
        fail(new TimeoutError(`Redis did not answer in ${PATIENCE} ms`), GIVE_UP_AFTER);
      // A process that was itself too busy gets one more turn of the event loop to read the answer.
      let alarm = message.wants && new Alarm(PATIENCE, () => (alarm = new Alarm(1, expire)));
      this.runScript(this.keys, JSON.stringify(message))
        .then((text) => JSON.parse(text) as Reply)
        .finally(() => alarm?.stop())
        .then(
          (reply) => {
            this.awayUntil = undefined;
            resolve(reply);
          },
          (error) => fail(error, PATIENCE),
        );
    });
  }
}
