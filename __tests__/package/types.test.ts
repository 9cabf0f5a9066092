import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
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

test('every TypeScript block in the README and the docs compiles', async () => {
  const pages = [
    'README.md',
    ...readdirSync(join(ROOT, 'docs'))
      .filter((name) => name.endsWith('.md'))
      .map((name) => `docs/${name}`),
  ];
  const files = pages.flatMap((page) =>
    [...readFileSync(join(ROOT, page), 'utf8').matchAll(/^```(?:ts|typescript)\n(.*?)^```/gms)].map(
      ([, code], index) => {
        const file = join(scratch, `${page.replace('/', '-')}-${index + 1}.mts`);
        writeFileSync(file, code);
        return file;
      },
    ),
  );
  expect(files.length).toBeGreaterThan(10);
  expect(await typeCheck([...files, join(__dirname, 'types/doc-names.d.ts')], flags)).toBe('');
}, 120_000);
