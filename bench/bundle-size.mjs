import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { buildSync } from 'esbuild';
import { verdict, whole } from './child.mjs';

function sizeOf(contents) {
  const resolveDir = fileURLToPath(new URL('.', import.meta.url));
  const options = { bundle: true, minify: true, format: 'esm', write: false };
  const [output] = buildSync({ ...options, stdin: { contents, resolveDir } }).outputFiles;
  return gzipSync(output.contents, { level: 9 }).length;
}

export function reportBundleSize() {
  const ours = sizeOf(`export { Executor } from '../dist/index.mjs'`);
  const theirs = sizeOf(`export * from 'cockatiel'`);
  console.log(
    `- \`import { Executor }\`, minified and gzipped: ${whole(ours)} bytes; all of cockatiel: ` +
      `${whole(theirs)}. Ratio ${(ours / theirs).toFixed(2)}, target < 1: ${verdict(ours < theirs)}.`,
  );
}
