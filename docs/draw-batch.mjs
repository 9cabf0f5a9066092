// Draws batch.svg from the outcome benchmark: npm ci --prefix bench && node docs/draw-batch.mjs
import { writeFileSync } from 'node:fs';
import { play } from '../__tests__/simulation/play.mjs';
import { PLAIN_LIMITS } from '../__tests__/simulation/scenarios.mjs';
import { BATCH_CLIENTS, overFetch } from '../bench/outcomes/clients.mjs';

const [SECONDS, MOST, WIDTH, HEIGHT, LEFT, TOP] = [42, 8000, 320, 170, 52, 44];
const [SERVED, REFUSED] = ['#009e73', '#d55e00'];

async function panel(title, client, left) {
  const requests = [];
  await play(PLAIN_LIMITS[0], 1, overFetch(BATCH_CLIENTS[client]), (status) =>
    requests.push({ ok: status === 200, at: performance.now() / 1000 }),
  );
  const x = (seconds) => (left + (seconds / SECONDS) * WIDTH).toFixed(1);
  const y = (count) => (TOP + HEIGHT * (1 - count / MOST)).toFixed(1);
  const text = (atX, atY, content, more = '') =>
    `<text x="${atX}" y="${atY}" ${more}>${content}</text>`;

  function line(ok, colour, label) {
    const countBy = (seconds) =>
      requests.filter((request) => request.ok === ok && request.at < seconds).length;
    const points = Array.from(
      { length: 4 * SECONDS + 1 },
      (_, step) => `${x(step / 4)},${y(countBy(step / 4))}`,
    );
    const total = countBy(Infinity);
    return (
      `<polyline points="${points.join(' ')}" fill="none" stroke="${colour}" stroke-width="2.5"/>` +
      text(
        x(SECONDS),
        y(total) - 7,
        `${total.toLocaleString('en-US')} ${label}`,
        `text-anchor="end" fill="${colour}" font-weight="600"`,
      )
    );
  }

  return [
    text(left, 20, title, 'font-size="15" font-weight="600"'),
    ...[0, 2000, 4000, 6000, 8000].map(
      (count) =>
        `<path d="M${left} ${y(count)}h${WIDTH}" stroke="#d9dee3"/>` +
        text(left - 6, +y(count) + 4, count.toLocaleString('en-US'), 'text-anchor="end"'),
    ),
    ...[0, 10, 20, 30, 40].map((seconds) =>
      text(x(seconds), TOP + HEIGHT + 18, `${seconds} s`, 'text-anchor="middle"'),
    ),
    line(false, REFUSED, 'requests refused'),
    line(true, SERVED, 'calls served'),
  ].join('\n');
}

const panels = [
  await panel('Retries alone', 'no throttle', LEFT),
  await panel('With new Throttle()', 'ours', 2 * LEFT + WIDTH + 10),
];
writeFileSync(
  new URL('batch.svg', import.meta.url),
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 770 245" font-family="system-ui, sans-serif" font-size="12" fill="#1f2933">
<rect width="770" height="245" fill="#fff"/>
${panels.join('\n')}
</svg>
`,
);
