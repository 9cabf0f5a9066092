/** Draws a batch's snapshot on one line. */
export function drawProgress({ total, succeeded, failed, timeLeft, restingFor }) {
  const done = succeeded + failed;
  const bar = '#'.repeat(total ? (30 * done) / total : 30).padEnd(30, '-');
  const seconds = (ms) => `${Math.ceil(ms / 1000)} s`;
  const outlook = timeLeft === undefined ? 'starting' : `${seconds(timeLeft)} left`;
  const line = `[${bar}] ${done} of ${total}, ${restingFor ? `resting for ${seconds(restingFor)}` : outlook}`;
  process.stdout.write(`\r${line.padEnd(70)}`);
}
