import { gzipSync } from 'node:zlib';
import { buildSync } from 'esbuild';

/** The bytes, minified and gzipped, of what `contents` exports when it stands in `resolveDir`. */
export function bundleSize(contents, resolveDir) {
  const options = { bundle: true, minify: true, format: 'esm', write: false, logLevel: 'error' };
  const [output] = buildSync({ ...options, stdin: { contents, resolveDir } }).outputFiles;
  return { text: output.text, bytes: gzipSync(output.contents, { level: 9 }).length };
}
