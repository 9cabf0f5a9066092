/** Renders any value for a message, briefly and without throwing. */
export function show(value: unknown): string {
  try {
    const structured = ['string', 'object'].includes(typeof value);
    return (structured ? JSON.stringify(value) : String(value)).slice(0, 80);
  } catch {
    return 'an object';
  }
}

/** For a value that may be a client, or a URL, with a password in it. */
export function withoutSecrets(value: unknown): unknown {
  if (typeof value === 'string') return 'a string';
  return Object(value) === value ? 'an object' : value;
}

/** A mistake in a call that only a guard can notice. It is thrown from the call, and is no fault. */
export class UsageError extends TypeError {}

/** Throws the one kind of message that every bad setting gets. */
export function badInput(
  setting: string,
  expected: string,
  value: unknown,
  ErrorClass: new (message: string) => Error = TypeError,
): never {
  throw new ErrorClass(`${setting}: expected ${expected}, got ${show(value)}`);
}

const isNumber = (value: unknown): boolean => typeof value === 'number';

export function badNumber(setting: string, expected: string, value: unknown): never {
  badInput(setting, expected, value, isNumber(value) ? RangeError : TypeError);
}

export function checkFinite(setting: string, value: number, min = 0): number {
  const valid = Number.isFinite(value) && value >= min;
  return valid ? value : badNumber(setting, `a finite number ≥ ${min}`, value);
}

export function checkPositive(setting: string, value: number): number {
  const valid = Number.isFinite(value) && value > 0;
  return valid ? value : badNumber(setting, 'a finite number > 0', value);
}

export function checkWhole(setting: string, value: number, min: number): number {
  const valid = Number.isInteger(value) && value >= min;
  return valid ? value : badNumber(setting, `a whole number ≥ ${min}`, value);
}

export function checkFraction(setting: string, value: number): number {
  const valid = isNumber(value) && value >= 0 && value <= 1;
  return valid ? value : badNumber(setting, 'a number from 0 to 1', value);
}

/** An upper bound, which `Infinity` lifts. */
export function checkCap(setting: string, value: number): number {
  return isNumber(value) && value >= 0 ? value : badNumber(setting, 'a number ≥ 0', value);
}

export function checkTimeLimit(setting: string, value: number): number {
  return isNumber(value) && value > 0 ? value : badNumber(setting, 'a number > 0', value);
}

export function checkCount(setting: string, value: number, min = 0): number {
  const valid = (Number.isInteger(value) && value >= min) || value === Infinity;
  return valid ? value : badNumber(setting, `a whole number ≥ ${min} or Infinity`, value);
}

export function checkBoolean(setting: string, value: boolean): boolean {
  return typeof value === 'boolean' ? value : badInput(setting, 'true or false', value);
}

export function checkFunction<F>(setting: string, value: F): F {
  return typeof value === 'function' ? value : badInput(setting, 'a function', value);
}

/** A generator does its work after it has returned, where no retry can reach it. */
export function checkOperation<F>(setting: string, operation: F): F {
  const tag = (checkFunction(setting, operation) as Record<symbol, unknown>)[Symbol.toStringTag];
  const isGenerator = tag === 'GeneratorFunction' || tag === 'AsyncGeneratorFunction';
  return isGenerator ? badInput(setting, 'no generator (use retryStream)', operation) : operation;
}

export function checkName(setting: string, value: string): string {
  return typeof value === 'string' && value ? value : badInput(setting, 'a name', value);
}

/** Checks each element under its own place, such as `rules[1]`. Holes count as `undefined`. */
export function checkArray<T, U>(
  setting: string,
  values: readonly T[],
  checkElement: (setting: string, value: T) => U,
): U[] {
  if (!Array.isArray(values)) badInput(setting, 'an array', values);
  return Array.from<T, U>(values, (value, index) => checkElement(`${setting}[${index}]`, value));
}

/** Returns the choice that `value` spells, in any letter case. */
export function checkChoice<T extends string>(setting: string, value: string, choices: T[]): T {
  const spelled = typeof value === 'string' && value.toLowerCase();
  return choices.find((choice) => choice === spelled) ?? badInput(setting, show(choices), value);
}

/** Checks that `value` is one of our own collaborators by the method we will call on it. */
export function checkHas<T>(setting: string, value: T, method: keyof T, expected: string): T {
  return typeof value?.[method] === 'function' ? value : badInput(setting, expected, value);
}

export function checkOptions<T extends object>(
  setting: string,
  options: T,
  known: readonly string[],
): T {
  if (typeof options !== 'object' || !options) badInput(setting, 'an object', options);
  for (const key in options) {
    if (!known.includes(key)) {
      badInput(`${setting}.${key}`, `no options but ${known.join(', ')}`, options[key]);
    }
  }
  return options;
}
