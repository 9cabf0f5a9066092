// One process that makes calls. Each message from its parent is a run, with a client of its own.
import Bottleneck from 'bottleneck';
import { awsAdaptive, BATCH_CLIENTS, threeRetries, through } from '../outcomes/clients.mjs';

const CLIENTS = {
  ours: BATCH_CLIENTS.ours,
  aws: awsAdaptive,
  told: (fetch, told) => through(threeRetries, new Bottleneck(told).wrap(fetch)),
};

async function run({ client, told, url, calls, isInTurn }) {
  let [requests, served] = [0, 0];
  const send = CLIENTS[client]((...args) => (requests++, fetch(...args)), told);
  async function call() {
    const text = await send(url).then((response) => response.text(), String);
    if (text === 'ok') served++;
  }
  if (isInTurn) for (let made = 0; made < calls; made++) await call();
  else await Promise.all(Array.from({ length: calls }, call));
  return { requests, served };
}

process.on('message', async ({ id, ...order }) => process.send({ id, ...(await run(order)) }));
process.on('disconnect', () => process.exit());
