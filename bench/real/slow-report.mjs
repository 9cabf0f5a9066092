// Slow real limiters. The runs mostly wait, so they all go at once, a moment apart.
import { fork } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { verdict } from '../child.mjs';
import { describeBatch, row, table } from '../outcomes/tables.mjs';
import { SLOW_LIMITERS } from './slow-limiters.mjs';

const LIMITS = [
  { title: '30 a minute', count: 30, seconds: 60, calls: 120 },
  { title: '1 a second', count: 1, seconds: 1, calls: 60 },
  { title: '5 a second', count: 5, seconds: 1, calls: 300 },
];
const WAYS = [
  { title: 'one caller', processes: 1, isInTurn: true },
  { title: 'a batch', processes: 1 },
  { title: 'four processes', processes: 4 },
];
const CLIENTS = ['ours', 'aws', 'told'];
const BETWEEN_STARTS = 700;

function startProcess() {
  const [child, waiting] = [fork(new URL('slow-client.mjs', import.meta.url)), new Map()];
  child.on('message', (answer) => waiting.get(answer.id)(answer));
  const run = (order) =>
    new Promise((resolve) => (waiting.set(order.id, resolve), child.send(order)));
  return { run, stop: () => child.disconnect() };
}

async function measure({ id, url, limiter, limit, way, client }, children) {
  const { processes, isInTurn } = way;
  const calls = (isInTurn && limiter.mostInTurn) || limit.calls;
  const told = limiter.told(limit, processes);
  const order = { id, client, told, url: `${url}/${id}`, calls: calls / processes, isInTurn };
  await sleep(id * BETWEEN_STARTS);
  const start = performance.now();
  const ends = await Promise.all(children.slice(0, processes).map(({ run }) => run(order)));
  const share = (key) => ends.reduce((sum, end) => sum + end[key], 0) / calls;
  const time = (performance.now() - start) / limiter.idealOf(limit, calls, isInTurn);
  return { served: share('served'), requests: share('requests'), time };
}

export async function reportSlowLimiters(isChosen) {
  const [servers, rows] = [[], []];
  let id = 0;
  for (const [name, limiter] of Object.entries(SLOW_LIMITERS).filter(([name]) => isChosen(name))) {
    for (const limit of LIMITS) {
      let server;
      for (const way of WAYS) {
        const runs = [];
        for (const client of CLIENTS) {
          if (!server || !limiter.isByPath) servers.push((server = await limiter.start(limit)));
          runs.push({ id: id++, url: server.url, limiter, limit, way, client });
        }
        rows.push({ titles: [name, limit.title, way.title], runs });
      }
    }
  }
  if (!rows.length) return;

  const children = Array.from({ length: 4 }, startProcess);
  const measured = rows.map(({ runs }) => Promise.all(runs.map((run) => measure(run, children))));
  table(
    'Limiter',
    'Limit',
    'Calls from',
    'ours',
    'AWS in p-limit(50)',
    'Bottleneck, told the limit',
    'Target',
  );
  for (const [index, { titles }] of rows.entries()) {
    const results = await measured[index];
    const cells = results.map((result) => describeBatch(result));
    row(...titles, ...cells, `all served: ${verdict(results[0].served === 1)}`);
  }
  await Promise.all([...children, ...servers].map(({ stop }) => stop()));
}
