import { medians, runChild, verdict, whole } from './child.mjs';
import { prepareRelease, RELEASE } from './release.mjs';

/** A row with no target for its ratio may be this much slower than the release, for each attempt. */
const ALLOWANCE = 150;

/** Prints a table row for each workload. */
export function reportOverhead(workloads) {
  const released = prepareRelease();
  console.log(
    `| Workload | Bare (ns) | Our overhead | ${RELEASE.name} | Peers’ overhead | Ratio | Target |`,
  );
  console.log('| --- | --: | --: | --: | --- | --: | --- |');
  for (const { id, title, contenders, target, attempts = 1, isNew } of workloads) {
    const measure = (name) =>
      name === 'release'
        ? runChild(`${released}/measure.mjs`, id, 'ours')
        : runChild('measure.mjs', id, name);
    const { bare, ...times } = medians(
      [...Object.keys(contenders), ...(isNew ? [] : ['release'])],
      measure,
    );
    const { ours, release, ...others } = Object.fromEntries(
      Object.entries(times).map(([name, time]) => [name, time - bare]),
    );
    const peers = Object.entries(others).sort(([, a], [, b]) => a - b);
    const best = peers[0]?.[1];
    const most = release + ALLOWANCE * attempts;
    const cells = [
      title,
      whole(bare),
      whole(ours),
      isNew ? '' : whole(release),
      peers.map(([name, overhead]) => `${name} ${whole(overhead)}`).join(', '),
      best > 0 ? (ours / best).toFixed(2) : '',
      target
        ? `ratio ≤ ${target}: ${verdict(ours <= best * target)}`
        : isNew
          ? ''
          : `≤ ${whole(most)} ns: ${verdict(ours <= most)}`,
    ];
    console.log(`| ${cells.join(' | ')} |`);
  }
}
