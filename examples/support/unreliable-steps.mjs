import { States } from 'retry-executor';
import { WorkflowError } from 'retry-executor/workflow';

/** The steps of `unreliable-task.mjs`. Each draw of `random` decides one attempt. */
export function unreliableSteps(random) {
  function task() {
    const draw = random();
    if (draw < 0.2) throw new WorkflowError(States.Timeout, 'The task timed out');
    if (draw < 0.4) {
      throw new WorkflowError('PermissionDenied', 'No access', { details: { role: 'guest' } });
    }
    if (draw < 0.6) throw new WorkflowError(States.TaskFailed, 'The task failed');
    return 42;
  }

  return [
    {
      name: 'task',
      run: task,
      store: 'result',
      retry: [
        { errorEquals: ['PermissionDenied'], maxRetries: 0 },
        {
          errorEquals: [States.Timeout],
          maxRetries: 3,
          baseDelay: 200,
          backoffRate: 2,
          jitterStrategy: 'full',
        },
        { errorEquals: [States.TaskFailed], maxRetries: 2, baseDelay: 100, backoffRate: 1.5 },
      ],
      catch: [
        { errorEquals: ['PermissionDenied'], next: 'denied', store: 'error_info' },
        { errorEquals: [States.ALL], next: 'failed', store: 'error_info' },
      ],
      next: 'done',
    },
    {
      name: 'denied',
      run: (state) => `denied for ${state.error_info.Details.role}`,
      store: 'status',
    },
    { name: 'failed', run: (state) => `failed with ${state.error_info.Error}`, store: 'status' },
    { name: 'done', run: (state) => `succeeded with ${state.result}`, store: 'status' },
  ];
}
