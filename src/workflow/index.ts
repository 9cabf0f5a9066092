export { WorkflowError, WorkflowFailedError } from './errors';
export type { Step, StepCatch } from './step';
export {
  Workflow,
  type WorkflowObserver,
  type WorkflowOptions,
  type WorkflowResult,
} from './workflow';
