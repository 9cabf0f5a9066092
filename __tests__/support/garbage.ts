import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

setFlagsFromString('--expose-gc');

export const collectGarbage = runInNewContext('gc');

/** Collects, and lets finalizers run, a few times over. */
export async function collectGarbageFully() {
  for (let round = 0; round < 3; round++) {
    await new Promise((resolve) => setTimeout(resolve, 5));
    collectGarbage();
  }
  await new Promise((resolve) => setTimeout(resolve, 5));
}
