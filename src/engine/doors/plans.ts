// For the builder, and for whatever is handed an executor.
export { Cutoff } from '../cutoff';
export { compileHandler, type HandlerAnswer, type HandlerContext } from '../handlers';
export * from '../plan';
export {
  type CatchContext,
  type ClassifierWithTraits,
  hasTimeLimit,
  isTimed,
  type Policy,
  type Schedule,
} from '../policy';
export { pollWhile } from '../polling';
export { previewDelays } from '../preview';
export { compileRules, type Rule } from '../rules';
