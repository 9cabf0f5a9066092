import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, typeCheck } from './run';

/** Only the integration tests install these. */
const SDK_IMPORT = /from '(openai|pg|mysql2\/promise|redis|stripe|@aws-sdk\/.+)'/;

/** The TypeScript blocks of the README and the docs. */
export function docBlocks() {
  const docs = readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));
  return ['README.md', ...docs.map((name) => `docs/${name}`)].flatMap((page) =>
    [...readFileSync(join(ROOT, page), 'utf8').matchAll(/^```(?:ts|typescript)\n(.*?)^```/gms)].map(
      ([, code], index) => ({
        name: `${page.replace('/', '-')}-${index + 1}.mts`,
        code,
        importsSdk: SDK_IMPORT.test(code),
      }),
    ),
  );
}

/** `folder` must be inside the project, so that `retry-executor` resolves to the built package. */
export function compileBlocks(blocks, folder) {
  for (const { name, code } of blocks) writeFileSync(join(folder, name), code);
  const files = [
    ...blocks.map(({ name }) => join(folder, name)),
    join(ROOT, '__tests__/package/types/doc-names.d.ts'),
  ];
  return typeCheck(files, ['--types', 'node', '--skipLibCheck']);
}
