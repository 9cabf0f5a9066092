import { medians, runChild, verdict, whole } from './child.mjs';

/** Prints a table row for each workload. */
export function reportOverhead(workloads) {
  console.log('| Workload | Bare (ns) | Our overhead | Peers’ overhead | Ratio | Target |');
  console.log('| --- | --: | --: | --- | --: | --- |');
  for (const { id, title, contenders, target = 1 / 2 } of workloads) {
    const measure = (name) => runChild('measure.mjs', id, name);
    const { bare, ours: ourTime, ...peerTimes } = medians(Object.keys(contenders), measure);
    const ours = ourTime - bare;
    const peers = Object.entries(peerTimes)
      .map(([name, time]) => ({ name, overhead: time - bare }))
      .sort((a, b) => a.overhead - b.overhead);
    const best = peers[0]?.overhead;
    const cells = [
      title,
      whole(bare),
      whole(ours),
      peers.map(({ name, overhead }) => `${name} ${whole(overhead)}`).join(', '),
      best > 0 ? (ours / best).toFixed(2) : '',
      peers.length && target ? `≤ ${target.toFixed(2)}: ${verdict(ours <= best * target)}` : '',
    ];
    console.log(`| ${cells.join(' | ')} |`);
  }
}
