// `npm run dashboard`: one page that compares the guards while the visitor causes trouble.
import { readFileSync } from 'node:fs';
import { serve } from '../support/serve.mjs';
import { SAMPLE_MS, simulate, TROUBLES } from './simulation.mjs';

const MINUTES = 30;
const PORT = Number(process.env.PORT ?? 8137);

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

const lastMinute = [];
const simulation = await simulate((sample) => {
  if (lastMinute.push(sample) > 60_000 / SAMPLE_MS) lastMinute.shift();
});

// Pages ask for samples, since a browser keeps only six streams open to one server.
function handle({ method, url }, response) {
  const [path, query] = url.split('?');
  const send = (status, type, body) =>
    response.writeHead(status, { 'Content-Type': `${type}; charset=utf-8` }).end(body);
  const trouble = TROUBLES.find((kind) => path === `/trouble/${kind}`);
  if (files.has(path)) {
    send(200, files.get(path).type, files.get(path).body);
  } else if (path === '/samples') {
    const after = Number(new URLSearchParams(query).get('after'));
    send(200, 'application/json', JSON.stringify(lastMinute.filter(({ time }) => time > after)));
  } else if (trouble && method === 'PUT') {
    simulation.setTrouble(trouble);
    response.writeHead(204).end();
  } else {
    send(404, 'text/plain', 'Nothing is here. The dashboard is at /.');
  }
}

const site = await serve(handle, PORT).catch((error) => {
  console.error(`Port ${PORT} cannot be used (${error.code}). Set PORT to another.`);
  process.exit(1);
});

console.log(`Open ${site.url} (it stops after ${MINUTES} minutes, or on Ctrl+C)`);
setTimeout(() => {
  simulation.stop();
  site.close();
}, MINUTES * 60_000);
