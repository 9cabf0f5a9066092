// Builds the release that the rows with no target of their own are held to.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

export const RELEASE = { name: '0.3.0', commit: '9160ab5' };
export const LATEST = { name: '0.4.0', commit: '946c18c' };

/** Gives a folder, relative to this one, whose `measure.mjs` times today's workloads on the release. */
export function prepareRelease(release = RELEASE) {
  const [root, folder] = [
    join(import.meta.dirname, '..'),
    join(import.meta.dirname, '.release', release.name),
  ];
  if (!existsSync(join(folder, 'dist'))) {
    mkdirSync(folder, { recursive: true });
    const files = ['src', 'tools', 'package.json', 'rollup.config.mjs', 'tsconfig.json'];
    const input = execFileSync('git', ['archive', release.commit, ...files], {
      cwd: root,
      maxBuffer: 1e8,
    });
    execFileSync('tar', ['-x'], { cwd: folder, input });
    symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'));
    execFileSync('npx', ['rollup', '--config', '--silent'], { cwd: folder });
  }
  for (const name of ['measure.mjs', 'workloads']) {
    cpSync(join(import.meta.dirname, name), join(folder, 'bench', name), { recursive: true });
  }
  return `.release/${release.name}/bench`;
}

/** The release's own exports, with its `httpErrors`. */
export async function importRelease(release) {
  const entry = (name) => import(`./${prepareRelease(release)}/../dist/${name}.mjs`);
  return { ...(await entry('index')), ...(await entry('classifiers')) };
}
