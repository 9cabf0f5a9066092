// Runs one server in a process of its own, until its parent disconnects.
import { tokenBucket } from '../../__tests__/simulation/limiters.mjs';
import { onLoopback } from '../outcomes/sockets.mjs';
import { LIMITERS } from './limiters.mjs';

async function startProvider() {
  const { url, close } = await onLoopback({ limits: () => [tokenBucket(250, 500)], latency: 200 });
  return { url, stop: close };
}

const { url, stop } = await (LIMITERS[process.argv[2]]?.start ?? startProvider)();
process.send(url);
process.on('disconnect', stop);
