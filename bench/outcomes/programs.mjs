import { anyProgram, compare, PROGRAM_NAMES } from '../../__tests__/simulation/programs.mjs';
import { verdict } from '../child.mjs';
import { percent, row, table } from './tables.mjs';

// The guards were tuned on other seeds than these.
const SEEDS = Array.from({ length: 2000 }, (_, index) => 104_729 * (600_001 + index));

const servesFewer = ({ fewer }) => fewer > 0.005;
const servesFarFewer = ({ fewer }) => fewer > 0.05;

/** Time that a guard spends on serving more calls is well spent. */
const isSlowInVain = ({ isSlow, fewer }) => isSlow && fewer > -0.005;

const COLUMNS = {
  Drawn: () => true,
  'Serve half a point fewer': servesFewer,
  '5 points fewer': servesFarFewer,
  '5 points more': ({ fewer }) => fewer < -0.05,
  'Over twice the time, plus 10 s': ({ isSlow }) => isSlow,
  'Those that serve no more': isSlowInVain,
  'Stopped early': ({ guarded }) => guarded.hasStopped,
};

const isDownFromStart = ({ services }) => services.some(({ outage }) => outage?.from === 0);

/** Nothing is wrong with its service, but under a tenth of its rows, scattered, always fail. */
const hasFewBadRows = ({ services, badShare }) =>
  badShare > 0 &&
  badShare < 0.1 &&
  services.every(({ outage, limits, badRows }) => !outage && !limits && !badRows);

function listWorst(heading, results, badness) {
  if (results.length) console.log(`\n${heading}`);
  for (const { guarded, plain, title } of results
    .toSorted((a, b) => badness(b) - badness(a))
    .slice(0, 5)) {
    const [ours, theirs] = [guarded, plain].map(
      ({ served, seconds }) => `${percent(served)} in ${Math.round(seconds)} s`,
    );
    console.log(`- ${ours}, against ${theirs}: ${title}`);
  }
}

export async function reportPrograms() {
  const results = [];
  for (const drawn of SEEDS.map(anyProgram)) results.push({ ...drawn, ...(await compare(drawn)) });

  table('Program', ...Object.keys(COLUMNS));
  for (const name of [...PROGRAM_NAMES, 'all']) {
    const own = results.filter(({ program }) => name === 'all' || program === name);
    row(name, ...Object.values(COLUMNS).map((counts) => own.filter(counts).length));
  }

  const worse = results.filter(servesFewer);
  const batches = results.filter(({ program }) => program === 'retryEach');
  const losing = batches.filter((batch) => servesFarFewer(batch) && !isDownFromStart(batch));
  const withBadRows = batches.filter(hasFewBadRows);
  const slowed = withBadRows.filter(({ isSlow }) => isSlow);
  console.log(`
At most 10 serve fewer, and none by 5 points: ${verdict(worse.length <= 10 && !worse.some(servesFarFewer))}.
Batches that serve 5 points fewer, though no service is down from the start: ${losing.length}. At most 5: ${verdict(losing.length <= 5)}.
Slow batches, among the ${withBadRows.length} whose only trouble is a few bad rows: ${slowed.length}. None: ${verdict(!slowed.length)}.`);

  listWorst('Those that serve the fewest:', worse, ({ fewer }) => fewer);
  listWorst(
    'The slowest of those that serve no more:',
    results.filter(isSlowInVain),
    ({ guarded, plain }) => guarded.seconds / (2 * plain.seconds + 10),
  );
}
