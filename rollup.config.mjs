import { readFileSync, rmSync } from 'node:fs';
import { nodeResolve } from '@rollup/plugin-node-resolve';
import typescript from '@rollup/plugin-typescript';
import { dts } from 'rollup-plugin-dts';

const input = {
  index: 'src/index.ts',
  http: 'src/http/index.ts',
  classifiers: 'src/classifiers/index.ts',
  workflow: 'src/workflow/index.ts',
  otel: 'src/integrations/otel/index.ts',
  bullmq: 'src/integrations/bullmq/index.ts',
  redis: 'src/integrations/redis/index.ts',
  axios: 'src/integrations/axios/index.ts',
};

const { peerDependencies = {} } = JSON.parse(readFileSync('package.json', 'utf8'));
const external = Object.keys(peerDependencies);

const output = (format, extension) => ({
  dir: 'dist',
  format,
  entryFileNames: `[name].${extension}`,
  chunkFileNames: `shared/[name].${extension}`,
  generatedCode: 'es2015',
  interop: 'auto',
  minifyInternalExports: false,
  hoistTransitiveImports: false,
  // jest runs no `import()` in CommonJS without a flag.
  dynamicImportInCjs: false,
});

// is-network-error is ESM-only, so it is inlined, and its licence must travel with it.
const inlinedLicence = {
  name: 'inlined-licence',
  buildStart: () => rmSync('dist', { recursive: true, force: true }),
  generateBundle() {
    const licence = readFileSync('node_modules/is-network-error/license', 'utf8');
    this.emitFile({
      type: 'asset',
      fileName: 'THIRD-PARTY-LICENSES.txt',
      source: `This package includes a copy of is-network-error.\n\n${licence}`,
    });
  },
};

// Comments and indentation would be sent to Redis, and be in every bundle.
const luaAsText = {
  name: 'lua-as-text',
  transform(code, id) {
    if (!id.endsWith('.lua')) return null;
    const text = code.replace(/^ *--.*$|^ +/gm, '');
    return { code: `export default ${JSON.stringify(text)};`, map: { mappings: '' } };
  },
};

export default [
  {
    input,
    external,
    output: [
      { ...output('es', 'mjs'), sourcemap: true },
      { ...output('cjs', 'cjs'), sourcemap: true },
    ],
    plugins: [
      nodeResolve(),
      luaAsText,
      typescript({ noEmitOnError: true, outDir: 'dist', sourceMap: true, inlineSources: true }),
      inlinedLicence,
    ],
  },
  {
    input,
    external,
    output: [output('es', 'd.mts'), output('es', 'd.cts')],
    plugins: [dts()],
  },
];
