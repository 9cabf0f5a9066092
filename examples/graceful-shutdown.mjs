// One signal for the whole process: waits end at once, and work in flight gets to finish.
import { setTimeout as sleep } from 'node:timers/promises';
import { Executor } from 'retry-executor';

const shutdown = new AbortController();
process.once('SIGTERM', () => shutdown.abort(new Error('shutting down')));
const { signal } = shutdown;

const executor = new Executor().withRetries(10).withDelay(60_000);
const writes = executor.withAtMostOnce();
const report = executor.executeSettled(() => Promise.reject(new Error('down')), { signal });
const charge = writes.execute(() => sleep(200, 'charged'), { signal });

setTimeout(() => process.emit('SIGTERM'), 50); // as a deploy would

console.log(`the waiting call: ${(await report).stopReason}`);
console.log(`the call in flight: ${await charge}`);
