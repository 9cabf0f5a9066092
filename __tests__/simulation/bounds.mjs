// Prints, as JSON, each scenario of one group that breaks its bounds: node bounds.mjs <group>
import {
  anyLimitedService,
  anyUnlimitedService,
  FALSE_ALARMS,
  SLOW_LIMITS,
} from './everyday-scenarios.mjs';
import { harmIn, keepsBounds, play } from './play.mjs';
import { anyProgram, compare } from './programs.mjs';
import { limitedService, unlimitedService } from './random-scenarios.mjs';
import { AWKWARD_LIMITS, NO_LIMITS, OVERLOADS, PLAIN_LIMITS } from './scenarios.mjs';
import {
  pretendingService,
  STATED_LIMITS,
  statingService,
  TRICKY_FIGURES,
} from './stated-scenarios.mjs';

const SEED = 1;
const drawn = (count, draw) =>
  Array.from({ length: count }, (_, index) => draw(7919 * (index + 1)));

async function limitIn(scenario) {
  const result = await play(scenario, SEED);
  return { ...result, holds: keepsBounds(scenario, result) };
}

async function noHarmIn(scenario) {
  const result = await harmIn(scenario, SEED);
  return { ...result, holds: result.harm <= 1 };
}

async function overloadIn(scenario) {
  const { useful, before, after } = await play(scenario, SEED);
  return {
    useful,
    before,
    after,
    holds: useful >= scenario.leastUseful && before === 1 && after === 1,
  };
}

async function noLossIn(program) {
  const result = await compare(program);
  return { ...result, holds: result.fewer <= 0.005 };
}

const GROUPS = {
  programs: [drawn(40, anyProgram), noLossIn],
  'plain limits': [PLAIN_LIMITS, limitIn],
  'awkward limits': [AWKWARD_LIMITS, limitIn],
  'slow limits': [SLOW_LIMITS, limitIn],
  'false alarms': [FALSE_ALARMS, noHarmIn],
  'everyday limits': [
    drawn(40, anyLimitedService).map((service) => ({
      ...service,
      target: Infinity,
      leastServed: 0.95,
    })),
    limitIn,
  ],
  'everyday noise': [drawn(40, anyUnlimitedService), noHarmIn],
  'no limits': [NO_LIMITS, noHarmIn],
  'stated quotas': [STATED_LIMITS, limitIn],
  'tricky figures': [TRICKY_FIGURES, limitIn],
  'random quotas': [drawn(20, statingService), limitIn],
  'misleading headers': [drawn(20, pretendingService), noHarmIn],
  overloads: [OVERLOADS, overloadIn],
  'random limits': [drawn(25, limitedService), limitIn],
  'random noise': [drawn(40, unlimitedService), noHarmIn],
};

const [scenarios, check] = GROUPS[process.argv[2]];
const results = [];
for (const scenario of scenarios) {
  results.push({ title: scenario.title, ...(await check(scenario)) });
}
console.log(JSON.stringify({ run: results.length, broken: results.filter(({ holds }) => !holds) }));
