import { copyFileSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { compileBlocks, docBlocks } from '../support/doc-blocks';
import { ROOT, typeCheck } from '../support/run';

// Inside the project, so that `retry-executor` resolves to the built package.
const scratch = join(ROOT, '.type-check');
const flags = ['--types', 'node', '--skipLibCheck'];

beforeEach(() => void mkdirSync(scratch, { recursive: true }));
afterEach(() => rmSync(scratch, { recursive: true }));

test.each([
  ['mts', []],
  ['cts', ['--experimentalDecorators']],
])(
  'the published types are exact in a .%s file, with %j',
  async (extension, more) => {
    const file = join(scratch, `usage.${extension}`);
    copyFileSync(join(__dirname, 'types/usage.mts'), file);
    expect(await typeCheck([file], [...flags, ...more])).toBe('');
  },
  120_000,
);

test('every TypeScript block in the README and the docs compiles, but for those that import an SDK', async () => {
  const blocks = docBlocks().filter(({ importsSdk }) => !importsSdk);
  expect(blocks.length).toBeGreaterThan(10);
  expect(await compileBlocks(blocks, scratch)).toBe('');
}, 120_000);
