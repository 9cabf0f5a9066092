// A task that fails 60% of the time, in three ways that each need a different answer.
// `node examples/unreliable-task.mjs 7` runs it with another seed.
import { Workflow } from 'retry-executor/workflow';
import { seeded } from './support/seeded.mjs';
import { unreliableSteps } from './support/unreliable-steps.mjs';

const random = seeded(Number(process.argv[2] ?? 1));

const workflow = new Workflow({
  steps: unreliableSteps(random),
  random,
  observer: {
    onRetry: ({ attempt, delay, error }) =>
      console.log(`  retry ${attempt} in ${delay} ms after ${error.type}`),
    onCatch: ({ error, next }) => console.log(`  caught ${error.type}, going to ${next}`),
  },
});

for (let run = 1; run <= 8; run++) {
  console.log(`run ${run}`);
  const { state } = await workflow.run({});
  console.log(`  status: ${state.status}`);
}
