import { TimeoutError } from '../../errors/timeout-error';
import { notify } from '../../observe/events';
import type { Connection } from './client';
import type { Message, Reply } from './protocol';

/** How long until Redis is tried again: after an error, and after a command that may never settle. */
const TRY_AGAIN = { afterError: 1000, afterSilence: 10_000, underAnyName: 100 };

/** The keys of one name. They share a hash tag, so a cluster keeps them on one node. */
function keysOf(name: string): string[] {
  const escaped = name.replace(
    /[^\w.:/-]/g,
    (character) => `%${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  return ['state', 'log', 'line', 'due', 'leases', 'ends'].map(
    (part) => `retry-executor:v1:{throttle:${escaped}}:${part}`,
  );
}

/**
 * The way to one name's keys, and whether it is working. A failure under one name warns all that use
 * the client, until any is answered. In a cluster it may be only this name's node that is away.
 */
export class Link {
  private readonly keys: string[];
  /** While Redis is away: when it may be tried again. */
  private awayUntil: number | undefined = undefined;

  constructor(
    private readonly connection: Connection,
    name: string,
    private readonly onError: (error: unknown) => unknown,
  ) {
    this.keys = keysOf(name);
  }

  get isAway(): boolean {
    return (this.awayUntil ?? this.connection.awayUntil) !== undefined;
  }

  /** While Redis is away, one message at a time finds out if it is back. */
  isWorthTrying(): boolean {
    return performance.now() >= Math.max(this.awayUntil ?? 0, this.connection.awayUntil ?? 0);
  }

  /** Never rejects. It gives nothing if Redis fails. */
  async send(message: Message): Promise<Reply | undefined> {
    const { connection } = this;
    const now = performance.now();
    if (this.isAway) this.awayUntil = now + TRY_AGAIN.afterSilence;
    connection.awayUntil &&= now + TRY_AGAIN.underAnyName;
    try {
      const reply = JSON.parse(await connection.run(this.keys, JSON.stringify(message))) as Reply;
      this.awayUntil = connection.awayUntil = undefined;
      return reply;
    } catch (error) {
      return void this.fail(error, TRY_AGAIN.afterError);
    }
  }

  onTimeout(waited: number): void {
    this.fail(new TimeoutError(`Redis did not answer in ${waited} ms`), TRY_AGAIN.afterSilence);
  }

  private fail(error: unknown, pause: number): void {
    const now = performance.now();
    if (!this.isAway) this.connection.awayUntil = now;
    this.awayUntil = now + pause;
    notify([this.onError], (listener) => listener(error));
  }
}
