// A strategy of your own is one method, and every modifier works on top of it.
import { Backoff, Executor } from 'retry-executor';

class QuadraticBackoff extends Backoff {
  constructor(base) {
    super();
    this.base = base;
  }

  getDelay({ retryCount }) {
    return retryCount > 5 ? null : this.base * retryCount ** 2;
  }
}

const executor = new Executor()
  .withRetries(Infinity)
  .withBackoff(new QuadraticBackoff(10))
  .withMaxDelay(200);

console.log(`delays: ${executor.previewDelays().join(', ')}`);
