import { BANDS, createChart } from '/charts.mjs';

const [ASK_EVERY, PATIENCE] = [500, 2000];
const STATES = {
  none: 'The service is healthy.',
  outage: 'The service fails every request.',
  limit: 'The service allows each client 30 requests a second.',
  tail: 'One request in 40 stalls for a second.',
};

const buttons = [...document.querySelectorAll('button')];
const status = document.querySelector('[role=status]');
const alert = document.querySelector('[role=alert]');
const panels = [];
let samples = [];
/** The button that was pressed last, until the service is seen to have its trouble. */
let pressed;

const percent = (share) => (share === null ? '–' : `${Math.floor(100 * share)}%`);
const duration = (ms) =>
  ms === null ? '–' : ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;

/** More calls succeed than are being made. */
const isCatchingUp = ({ succeeded }) => succeeded > 1.3;

function addPanel() {
  const element = document.querySelector('template').content.firstElementChild.cloneNode(true);
  document.querySelector('main').append(element);
  const charts = ['load', 'slowest'].map((kind) =>
    createChart(kind, element.querySelector(`[data-chart=${kind}]`)),
  );
  return { element, charts };
}

function showClient({ name, about, mean }, index) {
  const { element, charts } = (panels[index] ??= addPanel());
  const texts = {
    name,
    about,
    load: `${mean.load.toFixed(1)}×`,
    limited: percent(mean.load ? mean.limited / mean.load : null),
    served: percent(mean.served),
    slowest: duration(mean.slowest),
    error: mean.error ? `Last error: ${mean.error}` : '',
    note: isCatchingUp(mean) ? 'It is sending the calls that it had queued.' : '',
  };
  for (const [key, text] of Object.entries(texts)) {
    element.querySelector(`[data-text=${key}]`).textContent = text;
  }
  for (const draw of charts) draw(samples, index);
}

function say(text, isStale) {
  if (status.textContent !== text) status.textContent = text;
  document.body.classList.toggle('stale', isStale);
}

async function refresh() {
  const response = await fetch(`/samples?after=${samples.at(-1)?.time ?? 0}`, {
    signal: AbortSignal.timeout(PATIENCE),
  });
  samples = [...samples, ...(await response.json())].filter(
    ({ time }, _, all) => time > all.at(-1).time - 60_000,
  );
  if (!samples.length) return;
  const { trouble, rows } = samples.at(-1);
  const wasStale = document.body.classList.contains('stale');
  rows.forEach(showClient);
  say(STATES[trouble], false);
  for (const button of buttons) button.ariaPressed = button.value === trouble;
  if (wasStale || pressed?.value === trouble) [pressed, alert.textContent] = [undefined, ''];
}

for (const { name, colour } of Object.values(BANDS)) {
  const swatch = Object.assign(document.createElement('li'), { textContent: name });
  swatch.style.background = colour;
  document.querySelector('ul').append(swatch);
}

for (const button of buttons) {
  button.onclick = async () => {
    [pressed, alert.textContent] = [button, ''];
    const init = { method: 'PUT', signal: AbortSignal.timeout(PATIENCE) };
    const response = await fetch(`/trouble/${button.value}`, init).catch(() => undefined);
    if (!response?.ok && pressed === button) {
      alert.textContent = `The server has not answered “${button.textContent}”.`;
    }
  };
}

for (;;) {
  await refresh().catch(() =>
    say('The dashboard’s server does not answer: these figures are stale.', true),
  );
  await new Promise((resolve) => setTimeout(resolve, ASK_EVERY));
}
