import { buildSync } from 'esbuild';
import { Miniflare } from 'miniflare';

/** One module, from esbuild's `entryPoints` or `stdin`. */
export const bundle = (input) =>
  buildSync({ ...input, bundle: true, format: 'esm', write: false }).outputFiles[0].text;

export const startWorkerd = (script, options) =>
  new Miniflare({
    cf: false,
    handleRuntimeStdio: (...streams) => streams.forEach((stream) => stream.pipe(process.stderr)),
    modules: true,
    script,
    compatibilityDate: '2026-01-01',
    ...options,
  });
