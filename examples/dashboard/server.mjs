// `npm run dashboard`: one page that plots RetryStats while the visitor causes an outage.
import { readFileSync } from 'node:fs';
import { serve } from '../support/serve.mjs';
import { simulate } from './simulation.mjs';

const MINUTES = 30;

const file = (type, specifier) => ({
  type,
  body: readFileSync(new URL(import.meta.resolve(specifier))),
});
const files = new Map([
  ['/', file('text/html', './index.html')],
  ['/page.mjs', file('text/javascript', './page.mjs')],
  ['/uplot.mjs', file('text/javascript', 'uplot/dist/uPlot.esm.js')],
  ['/uplot.css', file('text/css', 'uplot/dist/uPlot.min.css')],
]);

const visitors = new Set();
const simulation = await simulate((sample) => {
  for (const visitor of visitors) visitor.write(`data: ${JSON.stringify(sample)}\n\n`);
});

const site = await serve(({ method, url }, response) => {
  if (files.has(url)) {
    const { type, body } = files.get(url);
    response.writeHead(200, { 'Content-Type': `${type}; charset=utf-8` }).end(body);
  } else if (url === '/samples') {
    visitors.add(response.writeHead(200, { 'Content-Type': 'text/event-stream' }));
    response.on('close', () => visitors.delete(response));
  } else if (url === '/outage' && (method === 'PUT' || method === 'DELETE')) {
    simulation.setOutage(method === 'PUT');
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
