import { median, runChild, verdict, whole } from './child.mjs';

const ROUNDS = Number(process.env.ROUNDS ?? 5);

/** Prints a table row for each workload. Contenders take turns, so that drift hits all alike. */
export function reportOverhead(workloads) {
  console.log('| Workload | Bare (ns) | Our overhead | Peers’ overhead | Ratio | Target |');
  console.log('| --- | --: | --: | --- | --: | --- |');
  for (const { id, title, contenders, target = 1 / 2 } of workloads) {
    const times = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
    for (let round = 0; round < ROUNDS; round++) {
      for (const name in times) times[name].push(runChild('measure.mjs', id, name));
    }
    const { bare: bareTimes, ours: ourTimes, ...peerTimes } = times;
    const bare = median(bareTimes);
    const ours = median(ourTimes) - bare;
    const peers = Object.entries(peerTimes)
      .map(([name, values]) => ({ name, overhead: median(values) - bare }))
      .sort((a, b) => a.overhead - b.overhead);
    const best = peers[0]?.overhead;
    const cells = [
      title,
      whole(bare),
      whole(ours),
      peers.map(({ name, overhead }) => `${name} ${whole(overhead)}`).join(', '),
      best > 0 ? (ours / best).toFixed(2) : '',
      peers.length ? `≤ ${target.toFixed(2)}: ${verdict(ours <= best * target)}` : '',
    ];
    console.log(`| ${cells.join(' | ')} |`);
  }
}
