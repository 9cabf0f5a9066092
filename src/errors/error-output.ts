import { show } from '../check';
import { CANCELLED, kindOf } from './classify';
import { fieldsOf } from './links';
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
  const { name = 'Error', message } = fieldsOf(error);
  if (typeof name === 'string' && typeof message === 'string') return `${name}: ${message}`;
  return `Error: ${typeof error === 'string' ? error : show(error)}`;
}

/**
 * Describes anything that was thrown as `{ Error, Cause, Details }`.
 *
 * @example executor.withCatch(States.ALL, toErrorOutput)
 */
export function toErrorOutput(error: unknown): ErrorOutput {
  const fields = fieldsOf(error) as { [WORKFLOW_MARK]?: true; type: string; details?: unknown };
  const kind = kindOf(error);
  return {
    Error: fields[WORKFLOW_MARK] ? fields.type : kind === CANCELLED ? TASK_FAILED : kind,
    Cause: describe(error),
    Details: fields.details ?? null,
  };
}
