// `npm run dashboard`: one page that compares the guards while the visitor causes trouble.
import { readFileSync } from 'node:fs';
import { serve } from '../support/serve.mjs';
import { SAMPLE_MS, simulate, TROUBLES } from './simulation.mjs';

const MINUTES = 30;

const file = (type, specifier) => ({
  type,
  body: readFileSync(new URL(import.meta.resolve(specifier))),
});
const files = new Map([
  ['/', file('text/html', './index.html')],
  ['/page.mjs', file('text/javascript', './page.mjs')],
  ['/charts.mjs', file('text/javascript', './charts.mjs')],
  ['/uplot.mjs', file('text/javascript', 'uplot/dist/uPlot.esm.js')],
  ['/uplot.css', file('text/css', 'uplot/dist/uPlot.min.css')],
]);

const visitors = new Set();
const lastMinute = [];
const simulation = await simulate((sample) => {
  if (lastMinute.push(sample) > 60_000 / SAMPLE_MS) lastMinute.shift();
  for (const visitor of visitors) visitor.write(`data: ${JSON.stringify(sample)}\n\n`);
});

const site = await serve(({ method, url }, response) => {
  const trouble = TROUBLES.find((kind) => url === `/trouble/${kind}`);
  if (files.has(url)) {
    const { type, body } = files.get(url);
    response.writeHead(200, { 'Content-Type': `${type}; charset=utf-8` }).end(body);
  } else if (url === '/samples') {
    visitors.add(response.writeHead(200, { 'Content-Type': 'text/event-stream' }));
    response.write(`event: history\ndata: ${JSON.stringify(lastMinute)}\n\n`);
    response.on('close', () => visitors.delete(response));
  } else if (trouble && method === 'PUT') {
    simulation.setTrouble(trouble);
    response.writeHead(204).end();
  } else {
    response.writeHead(404).end();
  }
});

console.log(`Open ${site.url} (it stops after ${MINUTES} minutes, or on Ctrl+C)`);
setTimeout(() => {
  simulation.stop();
  site.close();
}, MINUTES * 60_000);
