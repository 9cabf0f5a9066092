import { anyProgram, compare, PROGRAM_NAMES } from '../../__tests__/simulation/programs.mjs';
import { verdict } from '../child.mjs';
import { percent, row, table } from './tables.mjs';

// The guards were tuned on other seeds than these.
const SEEDS = Array.from({ length: 2000 }, (_, index) => 104_729 * (600_001 + index));

const over = (results, share) => results.filter(({ fewer }) => fewer > share).length;

export async function reportPrograms() {
  const results = [];
  for (const drawn of SEEDS.map(anyProgram)) results.push({ ...drawn, ...(await compare(drawn)) });

  table(
    'Program',
    'Drawn',
    'Serve half a point fewer',
    '5 points fewer',
    '5 points more',
    'Stopped at `maxStall`',
  );
  for (const name of [...PROGRAM_NAMES, 'all']) {
    const own = results.filter(({ program }) => name === 'all' || program === name);
    const better = own.filter(({ fewer }) => fewer < -0.05).length;
    row(
      name,
      own.length,
      over(own, 0.005),
      over(own, 0.05),
      better,
      own.filter(({ guarded }) => guarded.hasStopped).length,
    );
  }
  const withOutage = results.filter(({ services }) => services.some(({ outage }) => outage));
  console.log(
    `\nAt most 10, and none by 5 points: ${verdict(over(results, 0.005) <= 10 && !over(results, 0.05))}.`,
  );
  console.log(`Of those that serve fewer, ${over(withOutage, 0.005)} have an outage. The worst:`);
  for (const { guarded, plain, title } of results.sort((a, b) => b.fewer - a.fewer).slice(0, 5)) {
    console.log(`- ${percent(guarded.served)} against ${percent(plain.served)}: ${title}`);
  }
}
