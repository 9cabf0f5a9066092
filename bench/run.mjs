// `npm run bench` runs everything but the opt-in rows; `npm run bench -- inline size` runs those.
import { cpus } from 'node:os';
import { reportBullmq } from './bullmq.mjs';
import { reportBundleSize } from './bundle-size.mjs';
import { reportBreaker } from './outcomes/breaker.mjs';
import { reportLimits, reportRandomServices } from './outcomes/limits.mjs';
import { reportPrograms } from './outcomes/programs.mjs';
import { reportQuotas, reportRandomQuotas } from './outcomes/quotas.mjs';
import { reportOutcomes, reportOutcomesOnSockets } from './outcomes/report.mjs';
import { reportOverhead } from './overhead.mjs';
import { reportRealLimiters } from './real/report.mjs';
import {
  reportDownloads,
  reportLongBatch,
  reportLongStream,
  reportManyKeys,
  reportNightBatch,
  reportPartialBatch,
  reportQueueing,
  reportSoak,
  reportTenants,
  reportWaiting,
} from './scale.mjs';
import { reportStore } from './store.mjs';
import { workloads } from './workloads/index.mjs';

const reports = {
  limits: reportLimits,
  'random-services': reportRandomServices,
  programs: reportPrograms,
  quotas: reportQuotas,
  'random-quotas': reportRandomQuotas,
  outcomes: reportOutcomes,
  'breaker-outcomes': reportBreaker,
  waiting: reportWaiting,
  queueing: reportQueueing,
  tenants: reportTenants,
  'many-keys': reportManyKeys,
  'long-stream': reportLongStream,
  'long-batch': reportLongBatch,
  size: reportBundleSize,
};
/** These need a server from Debian, or take minutes of real time. */
const optIn = {
  real: reportRealLimiters,
  store: reportStore,
  soak: reportSoak,
  downloads: reportDownloads,
  'night-batch': reportNightBatch,
  dynamodb: reportPartialBatch,
  sockets: reportOutcomesOnSockets,
  bullmq: reportBullmq,
};

const usual = [...workloads.map(({ id }) => id), ...Object.keys(reports)];
const known = [...usual, ...Object.keys(optIn)];
const chosen = process.argv.length > 2 ? process.argv.slice(2) : usual;
const unknown = chosen.find((id) => !known.includes(id));
if (unknown) throw new Error(`No row is called "${unknown}". The rows: ${known.join(', ')}`);

console.log(`Node ${process.version}, ${process.arch}, ${cpus().length} cores\n`);
const timed = workloads.filter(({ id }) => chosen.includes(id));
if (timed.length) reportOverhead(timed);
console.log();
for (const [id, report] of Object.entries({ ...reports, ...optIn })) {
  if (chosen.includes(id)) await report();
}
