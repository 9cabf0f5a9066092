import { startRedis } from '../__tests__/integration/support/redis.mjs';
import { medians, runChild, verdict, whole } from './child.mjs';

export async function reportBullmq() {
  const redis = await startRedis();
  try {
    for (const failures of [0, 1]) {
      const measure = (name) => runChild('queue.mjs', redis.connection.port, name, failures);
      const { ours, plain } = medians(['ours', 'plain'], measure);
      const share = ours / plain;
      console.log(
        `- BullMQ, jobs that ${failures ? 'fail once' : 'succeed'}: ${whole(ours)} a second; ` +
          `${failures ? 'BullMQ’s own backoff' : 'a plain processor'}: ${whole(plain)}. ` +
          `That is ${whole(100 * share)}%${failures ? '' : `, target ≥ 95%: ${verdict(share >= 0.95)}`}.`,
      );
    }
  } finally {
    await redis.stop();
  }
}
