import { join } from 'node:path';
import { node } from '../../support/run';

/** What one of the clients' scripts printed last, since a recipe may print too. */
export async function seenBy(script, ...args) {
  const output = await node(['--no-warnings', join(__dirname, '../clients', script), ...args]);
  return JSON.parse(output.split('\n').at(-1));
}
