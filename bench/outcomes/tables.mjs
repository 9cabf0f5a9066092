// The laws were tuned on other seeds than these.
const SEEDS = [501, 502, 503, 504, 505];
const HIGHER_IS_BETTER = ['served', 'useful', 'before', 'after', 'used'];

/** Rounded down, so that 100% means all. */
export const percent = (share) => `${Math.floor(1000 * share + 1e-9) / 10}%`;
export const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
export const table = (...titles) => (
  console.log(),
  row(...titles),
  row(...titles.map(() => '---'))
);

export async function onEachSeed(run) {
  const results = [];
  for (const seed of SEEDS) results.push(await run(seed));
  return results;
}

/** Each figure at its worst over the seeds. */
export async function worstOf(run) {
  const results = await onEachSeed(run);
  const worst = (key) =>
    (HIGHER_IS_BETTER.includes(key) ? Math.min : Math.max)(...results.map((result) => result[key]));
  return Object.fromEntries(Object.keys(results[0]).map((key) => [key, worst(key)]));
}

export function describeBatch({ served, requests, time }, digits = 2) {
  if (served < 0.99) return `${percent(served)} served`;
  return `${time.toFixed(2)}×, ${requests.toFixed(digits)}${served < 1 ? `, ${percent(served)} served` : ''}`;
}
