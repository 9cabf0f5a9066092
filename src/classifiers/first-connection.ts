import { field, quietly } from '../errors/links';
import { textIn } from './table';

// A refused connection proves nothing if the client had sent a request before it: one that was
// redirected, as with fetch, or one that it then sent again, as with MongoDB's driver. So only the
// errors of clients that are known to do neither, or to say when they have, are trusted.

const TRUSTED_NAMES = [
  /^(|Error|AggregateError)$/, // Node's own, and a program's own wrapper
  /^(ConnectTimeout|Socket|Informational)Error$/, // undici.request
  /^(Axios|Request)Error$/, // axios and got, which count their earlier requests
  /^(Connect|Sql|QueryFailed)Error$/, // Connect; MariaDB's connector; TypeORM
  /^(CircuitOpen|Throttled|UnfinishedBatch|WorkflowFailed)Error$/, // ours
];

/** superagent follows redirects, and adds nothing but this key to Node's own error. */
function isFromSuperagent(error: unknown): boolean {
  return !!field(error, 'syscall') && !!quietly(() => 'response' in (error as object));
}

export function showsFirstConnection(links: readonly unknown[]): boolean {
  return links.every((link) => {
    const name = textIn(link, 'name');
    return TRUSTED_NAMES.some((pattern) => pattern.test(name)) && !isFromSuperagent(link);
  });
}
