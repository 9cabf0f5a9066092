import { bundleSize } from '../__tests__/support/bundle-size.mjs';
import { verdict, whole } from './child.mjs';

const sizeOf = (contents) => bundleSize(contents, import.meta.dirname).bytes;

const ROWS = [
  ['Executor', 'index', 12_500, 'all of cockatiel', `export * from 'cockatiel'`],
  ['createRetryableFetch', 'http', 15_500, 'ky', `export { default } from 'ky'`],
];

export function reportBundleSize() {
  for (const [name, entry, target, peer, peerSource] of ROWS) {
    const ours = sizeOf(`export { ${name} } from '../dist/${entry}.mjs'`);
    console.log(
      `- \`import { ${name} }\`, minified and gzipped: ${whole(ours)} bytes; ${peer}: ` +
        `${whole(sizeOf(peerSource))}. Target ≤ ${whole(target)}: ${verdict(ours <= target)}.`,
    );
  }
}
