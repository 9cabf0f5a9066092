import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

/** Runs a script of this folder in a new process, and returns the JSON it prints. */
export function runChild(script, ...args) {
  const path = fileURLToPath(new URL(script, import.meta.url));
  const flags = ['--expose-gc', '--no-warnings'];
  return JSON.parse(execFileSync(process.execPath, [...flags, path, ...args.map(String)]));
}

const ROUNDS = Number(process.env.ROUNDS ?? 5);

/** Each contender's median. They take turns, so that the machine's drift hits all alike. */
export function medians(names, measure) {
  const rounds = Array.from({ length: ROUNDS }, () => names.map(measure));
  const median = (index) => rounds.map((round) => round[index]).sort((a, b) => a - b)[ROUNDS >> 1];
  return Object.fromEntries(names.map((name, index) => [name, median(index)]));
}

export const whole = (value) => Math.round(value).toLocaleString('en-US');

export const verdict = (met) => (met ? 'met' : 'MISSED');
