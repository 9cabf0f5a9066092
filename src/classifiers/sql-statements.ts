// Some statements commit part of their work and then fail: a procedure, or DDL in MySQL. So a failure
// shows that nothing was applied only if its statement is one that is known to be atomic.
import { field, quietly } from '../errors/links';
import { textIn } from './table';

/** How one database's SQL is written, and which of it is atomic. */
export interface SqlSyntax {
  /** Matches each comment and each quoted text. One that a client has cut short runs to the end. */
  readonly commentsAndQuotes: RegExp;
  /** Matches the atomic statements, which are separated by `;` and have no comments or quotes. */
  readonly atomic: RegExp;
}

/** The SQL that an error shows. Knex puts it in front of the server's message. */
function sqlIn(error: unknown): string {
  const shown = textIn(error, 'sql') || textIn(error, 'query');
  if (shown || field(error, 'severity') === undefined) return shown;
  return textIn(error, 'message').split(' - ').slice(0, -1).join(' - ');
}

function isAtomic(sql: string, { commentsAndQuotes, atomic }: SqlSyntax): boolean {
  const statements = sql.replace(commentsAndQuotes, ' ').split(';');
  const bare = statements.map((text) => text.replace(/^[\s(]+/, '').trimEnd());
  return atomic.test(bare.filter(Boolean).join(';'));
}

/** `pg` shows no SQL, but says if the error arose in a routine, which may be a procedure. */
const aroseInRoutine = (error: unknown): boolean => /^PL\/\w+ /m.test(textIn(error, 'where'));

/** Whether an error, or one that it wraps, leaves open that its statement has committed anything. */
export function mayHaveCommitted(links: readonly unknown[], syntax: SqlSyntax): boolean {
  const shown = links.map(sqlIn).filter(Boolean);
  if (!shown.length) return links.some(aroseInRoutine);
  // A text with millions of escapes is too much for a regular expression.
  return !quietly(() => shown.every((sql) => isAtomic(sql, syntax)));
}
