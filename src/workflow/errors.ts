import { badInput, checkName, checkOptions } from '../check';
import { toErrorOutput, WORKFLOW_MARK } from '../errors/error-output';
import { isStateOfKind } from '../errors/states';

/**
 * An error that rules and catches match by its `type`. With a `States` string as its type, it is of
 * exactly that kind, whatever its cause.
 *
 * @example throw new WorkflowError('PermissionDenied', 'No access', { details: { role } });
 */
export class WorkflowError extends Error {
  override name = 'WorkflowError';
  /** What matchers know it by. */
  readonly type: string;
  /** Anything that a catch should be told. */
  readonly details: unknown;

  constructor(
    type: string,
    message?: string,
    options: { cause?: unknown; details?: unknown } = {},
  ) {
    super(message, checkOptions('WorkflowError: options', options, ['cause', 'details']));
    this.type = checkName('WorkflowError: type', type);
    if (type.startsWith('States.') && !isStateOfKind(type)) {
      badInput('WorkflowError: type', 'a name or one kind of failure', type);
    }
    this.details = options.details;
    Object.defineProperty(this, WORKFLOW_MARK, { value: true });
  }
}

/** A workflow ended on a failure that no catch took, which is its `cause`. */
export class WorkflowFailedError<State = Record<string, unknown>> extends Error {
  override name = 'WorkflowFailedError';

  constructor(
    /** The step that failed, or that `maxSteps` kept from running. */
    readonly step: string,
    /** The state that the run had reached. */
    readonly state: State,
    /** The steps that ran, in order. */
    readonly path: readonly string[],
    cause: unknown,
  ) {
    super(`Workflow failed at step "${step}": ${toErrorOutput(cause).Cause}`, { cause });
  }
}
