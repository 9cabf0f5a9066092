import { show } from '../check';
import { kindOf, stateOf } from './kind';
import { field, nameOf, typeOf } from './links';
import { TASK_FAILED } from './states';

/** A registered symbol, so that a `WorkflowError` is known across copies and without its class. */
export const WORKFLOW_MARK: unique symbol = /* @__PURE__ */ Symbol.for('retry-executor.workflow');

/** A failure as plain data. */
export interface ErrorOutput {
  /** A `WorkflowError`'s type, or else the fitting `States` string. */
  readonly Error: string;
  /** `"name: message"`. */
  readonly Cause: string;
  /** The error's `details`, or `null`. */
  readonly Details: unknown;
}

function describe(error: unknown): string {
  const name = nameOf(error) ?? 'Error';
  const message = field(error, 'message');
  if (typeof name === 'string' && typeof message === 'string') return `${name}: ${message}`;
  return `Error: ${typeof error === 'string' ? error : show(error)}`;
}

/**
 * Describes anything that was thrown as `{ Error, Cause, Details }`.
 *
 * @example executor.withCatch(States.ALL, toErrorOutput)
 */
export function toErrorOutput(error: unknown): ErrorOutput {
  const state = stateOf(kindOf(error)) ?? TASK_FAILED;
  return {
    Error: field(error, WORKFLOW_MARK) === true ? (typeOf(error) as string) : state,
    Cause: describe(error),
    Details: field(error, 'details') ?? null,
  };
}
