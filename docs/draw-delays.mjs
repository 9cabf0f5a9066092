// Draws delays.svg from `previewDelays`: node docs/draw-delays.mjs
import { writeFileSync } from 'node:fs';
import * as lib from 'retry-executor';
import { seeded } from '../examples/support/seeded.mjs';

const [RETRIES, RUNS, TOP] = [6, 12, 4000];
const [COLUMNS, WIDTH, HEIGHT] = [4, 250, 165];

const base = new lib.Executor().withRetries(RETRIES).withRandom(seeded(1));
const doubling = base.withBackoff(lib.exponentialDelayBackoff(100));
const label = (name, args) => `${name}(${JSON.stringify(args).slice(1, -1).replaceAll(',', ', ')})`;
const strategy = (name, ...args) => [label(name, args), base.withBackoff(lib[name](...args))];
const modifier = (name, ...args) => [label(`.${name}`, args), doubling[name](...args)];

const panels = [
  strategy('fixedDelayBackoff', 1000),
  strategy('exponentialDelayBackoff', 100),
  strategy('fibonacciBackoff', 400),
  strategy('linearBackoff', 500),
  strategy('uniformRandomBackoff', 3000),
  strategy('boundedDelayBackoff', 1000, 2000),
  strategy('decorrelatedJitterBackoff', 300, 3500),
  strategy('sequenceBackoff', [0, 500, 3000]),
  modifier('withFixedJitter', 500),
  modifier('withRandomJitter', 500),
  modifier('withUniformJitter', 500),
  modifier('withProportionalJitter', 0.2),
  modifier('withFullJitter'),
  modifier('withEqualJitter'),
  modifier('withMaxDelay', 1000),
  modifier('withFirstRetryNoDelay'),
];

const x = (index) => 40 + index * 38;
const y = (delay) => Math.round(135 - (delay / TOP) * 100);

function draw([title, executor], index) {
  const runs = Array.from({ length: RUNS }, () =>
    executor
      .previewDelays()
      .map((delay, retry) => `${x(retry)},${y(delay)}`)
      .join(' '),
  );
  const colour = title.startsWith('.') ? '#c2410c' : '#0369a1';
  return [
    `<g transform="translate(${(index % COLUMNS) * WIDTH} ${Math.floor(index / COLUMNS) * HEIGHT})">`,
    `<text x="10" y="20" font-weight="bold">${title}</text>`,
    ...[0, TOP / 2, TOP].map(
      (ms) =>
        `<path d="M40 ${y(ms)}H${x(RETRIES - 1)}" stroke="#d9dee3"/><text x="10" y="${y(ms) + 4}">${ms / 1000} s</text>`,
    ),
    ...Array.from(
      { length: RETRIES },
      (_, retry) => `<text x="${x(retry) - 3}" y="151">${retry + 1}</text>`,
    ),
    ...runs.map(
      (points) =>
        `<polyline points="${points}" fill="none" stroke="${colour}" stroke-opacity="0.45"/>`,
    ),
    '</g>',
  ].join('');
}

const size = `0 0 ${COLUMNS * WIDTH} ${(panels.length / COLUMNS) * HEIGHT}`;
writeFileSync(
  new URL('delays.svg', import.meta.url),
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="${size}" font-family="sans-serif" font-size="10.5" fill="#1f2933">
<rect width="100%" height="100%" fill="white"/>
${panels.map(draw).join('\n')}
</svg>
`,
);
