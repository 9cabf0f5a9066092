/** Gives a function that counts one more row, and draws the progress and the time left. */
export function progressBar(total) {
  const start = Date.now();
  let done = 0;
  return () => {
    const bar = '#'.repeat((30 * ++done) / total).padEnd(30, '-');
    const secondsLeft = Math.ceil((((Date.now() - start) / done) * (total - done)) / 1000);
    process.stdout.write(`\r[${bar}] ${done} of ${total}, ${secondsLeft} s left `);
  };
}
