import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

/** Runs a script of this folder in a new process, and returns the JSON it prints. */
export function runChild(script, ...args) {
  const path = fileURLToPath(new URL(script, import.meta.url));
  const flags = ['--expose-gc', '--no-warnings'];
  return JSON.parse(execFileSync(process.execPath, [...flags, path, ...args.map(String)]));
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const whole = (value) => Math.round(value).toLocaleString('en-US');

export const verdict = (met) => (met ? 'met' : 'MISSED');
