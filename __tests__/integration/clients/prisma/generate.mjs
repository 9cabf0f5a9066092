// Generates a Prisma client for each database, offline.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

const env = {
  ...process.env,
  CHECKPOINT_DISABLE: '1',
  // Only migrations run this engine. Naming any file keeps Prisma from downloading it.
  PRISMA_SCHEMA_ENGINE_BINARY: process.execPath,
};

for (const database of ['postgresql', 'mysql']) {
  const schema = join(import.meta.dirname, `${database}.prisma`);
  execFileSync('prisma', ['generate', '--no-hints', '--schema', schema], { env, stdio: 'inherit' });
}
