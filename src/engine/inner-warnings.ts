// What an execution that gives up tells the executions around it. They share nothing but the error or
// the response that passes between them, so the warning is kept under that.
import type { Failure } from '../errors/failure';
import { type Reply, replyIn, replyOf } from '../errors/reply';

/** The gravest first. The last says only that some attempt may have had an effect. */
const WARNINGS = ['unsafe-write', 'spent-body', 'maybe-applied'] as const;

export type Warning = (typeof WARNINGS)[number];

/** For each warning, the highest serial number of an attempt that gave it. */
type Note = Partial<Record<Warning, number>>;

interface Ledger {
  lastSerial: number;
  /** The highest serial number in any note. */
  lastWarner: number;
  readonly byObject: WeakMap<object, Note>;
  /** For thrown strings and the like, oldest first. */
  readonly byPrimitive: Map<unknown, Note>;
}

const PRIMITIVES_KEPT = 1000;

/** On the global object, so that the ESM and the CommonJS copy hear each other. */
const ledger = ((globalThis as Record<symbol, Ledger | undefined>)[
  Symbol.for('retry-executor.warnings')
] ??= { lastSerial: 0, lastWarner: 0, byObject: new WeakMap(), byPrimitive: new Map() });

/**
 * Numbers attempts in the order that they start. One error may be thrown to many calls, as by a lost
 * connection, and only an attempt that started later can have run inside another.
 */
export function nextSerial(): number {
  return ++ledger.lastSerial;
}

function notesFor(
  value: unknown,
): Pick<Map<unknown, Note>, 'get'> & { set(key: unknown, note: Note): void } {
  return Object(value) === value ? ledger.byObject : ledger.byPrimitive;
}

/** An SDK that makes an error of its own from a response may keep nothing but the headers. */
function carriersIn(error: unknown, reply: Reply | undefined): unknown[] {
  return reply ? [error, reply.response, reply.headers ?? error] : [error];
}

export function warnOuterCalls(warning: Warning, serial: number, error: unknown): void {
  const { byPrimitive } = ledger;
  for (const carrier of carriersIn(error, replyOf(error))) {
    const note = notesFor(carrier).get(carrier);
    notesFor(carrier).set(carrier, { ...note, [warning]: Math.max(serial, note?.[warning] ?? 0) });
  }
  ledger.lastWarner = Math.max(ledger.lastWarner, serial);
  if (byPrimitive.size > PRIMITIVES_KEPT) byPrimitive.delete(byPrimitive.keys().next().value);
}

/** For an error that ends several executions, of which the earlier ones have done their work. */
export function warnOfEarlierWork(error: unknown): void {
  warnOuterCalls('maybe-applied', nextSerial(), error);
}

/** The gravest warning from a call that ran inside the attempt with this `serial`. */
export function innerWarning(failure: Failure, serial: number): Warning | undefined {
  if (ledger.lastWarner <= serial) return undefined;
  const carriers = failure.links.flatMap((link) => carriersIn(link, replyIn(link)));
  const notes = carriers.map((carrier) => notesFor(carrier).get(carrier));
  return WARNINGS.find((warning) => notes.some((note) => (note?.[warning] ?? 0) > serial));
}
