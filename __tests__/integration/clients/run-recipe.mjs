import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';

const ROOT = join(import.meta.dirname, '../../..');

/** The first block of code that follows `text` in a page. */
export function blockAfter(page, text) {
  const [, rest] = readFileSync(join(ROOT, page), 'utf8').split(text);
  return /```ts\n(.*?)```/s.exec(rest)[1];
}

/** Runs a block of the manual as a module, against the built package and with `names` in scope. */
export async function runBlock(block, names = {}) {
  const source = block.replace(
    /'retry-executor(?:\/(\w+))?'/g,
    (_, entry = 'index') => `'../../../dist/${entry}.mjs'`,
  );
  const file = join(import.meta.dirname, `recipe-${crypto.randomUUID()}.mjs`);
  writeFileSync(file, ts.transpile(source, { target: 'ES2022', module: 'ESNext' }));
  Object.assign(globalThis, names);
  try {
    return await import(file);
  } finally {
    rmSync(file);
  }
}

/** Runs the first block under a heading, with `edits` made to it. It gives the error that its call ends with. */
export async function runRecipe(page, heading, names = {}, edits = []) {
  let source = blockAfter(`docs/${page}`, `# ${heading}\n`);
  for (const [from, to] of edits) {
    if (source === (source = source.replace(from, to))) throw new Error(`No ${from} in ${heading}`);
  }
  try {
    await runBlock(source, names);
  } catch (error) {
    if (error?.name === 'ReferenceError' || error?.name === 'SyntaxError') throw error;
    return error;
  }
}
