import type { Kind } from '../errors/classifier';
import { field } from '../errors/links';

/** Patterns and their kinds. The first that matches decides. */
export type KindTable = readonly (readonly [RegExp, Kind])[];

export function textIn(error: unknown, key: string): string {
  const text = field(error, key);
  return typeof text === 'string' ? text : '';
}

export function lookUp(table: KindTable, ...texts: string[]): Kind | undefined {
  return table.find(([pattern]) => texts.some((text) => pattern.test(text)))?.[1];
}
