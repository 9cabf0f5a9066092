import { execFile } from 'node:child_process';
import { join } from 'node:path';

export const ROOT = join(__dirname, '../..');

/** Runs a program to its end and returns what it printed. A failure shows all of its output. */
export function run(program, args, options?) {
  return new Promise((resolve, reject) => {
    execFile(program, args, { cwd: ROOT, timeout: 280_000, ...options }, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout.trim()),
    );
  });
}

export const node = (args, options?) => run(process.execPath, args, options);

/** Type-checks files as a strict Node project would. It prints nothing when all is well. */
export function typeCheck(files, flags = [], options?) {
  const strict = [
    '--ignoreConfig',
    '--noEmit',
    '--strict',
    '--module',
    'nodenext',
    '--target',
    'es2022',
  ];
  return node(
    [join(ROOT, 'node_modules/typescript/bin/tsc'), ...strict, ...flags, ...files],
    options,
  );
}
