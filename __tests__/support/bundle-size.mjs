import { gzipSync } from 'node:zlib';
import { buildSync } from 'esbuild';

/**
 * What a page must load up front for the exports of `contents`, when that stands in `resolveDir`: its
 * text, and its bytes minified and gzipped. A dynamic import is loaded later, and so is left out.
 */
export function bundleSize(contents, resolveDir) {
  const { outputFiles, metafile } = buildSync({
    ...{ bundle: true, splitting: true, minify: true, format: 'esm', logLevel: 'error' },
    ...{ write: false, metafile: true, outdir: 'out', stdin: { contents, resolveDir } },
  });
  const upFront = new Set(['out/stdin.js']);
  for (const path of upFront) {
    const { imports } = metafile.outputs[path];
    for (const { kind, path } of imports) if (kind === 'import-statement') upFront.add(path);
  }
  const files = outputFiles.filter(({ path }) => [...upFront].some((name) => path.endsWith(name)));
  return {
    text: files.map(({ text }) => text).join(''),
    bytes: files.reduce((sum, { contents }) => sum + gzipSync(contents, { level: 9 }).length, 0),
  };
}
