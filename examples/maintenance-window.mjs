// A guard of your own: it turns calls away while the service is down for maintenance.
import { Executor, RejectedError, retryEach } from 'retry-executor';

function maintenanceWindow(from, to) {
  return {
    acquire() {
      const now = Date.now();
      if (now < from || now >= to) return;
      throw new RejectedError('Down for maintenance', { retryAfter: to - now });
    },
  };
}

const executor = new Executor().withGuard(maintenanceWindow(Date.now(), Date.now() + 2000));

// A single call fails at once.
const { stopReason, error } = await executor.executeSettled(() => 'sent');
console.log(`one call: ${stopReason}, ${error.message}`);

// A batch waits until the window is over.
for await (const { value } of retryEach(executor, ['a report'], (item) => `sent ${item}`)) {
  console.log(`a batch: ${value}`);
}
