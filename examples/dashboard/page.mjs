import { LINES, plot } from '/charts.mjs';

const STALE_AFTER = 2000;
const STATES = {
  none: 'The service is healthy.',
  outage: 'The service fails every request.',
  limit: 'The service allows each client 30 requests a second.',
  tail: 'One request in 40 stalls for a second.',
};

const buttons = [...document.querySelectorAll('button')];
const status = document.querySelector('[role=status]');
const alert = document.querySelector('[role=alert]');
let samples = [];
let staleTimer;

function swatchFor({ stroke, width, dash }) {
  const swatch = document.querySelector('template').content.firstElementChild.cloneNode(true);
  Object.assign(swatch.style, {
    stroke,
    strokeWidth: width,
    strokeDasharray: dash?.join(' ') ?? '',
  });
  return swatch;
}

function tabulate(rows) {
  const body = document.getElementById('clients');
  body.replaceChildren();
  rows.forEach(({ name, about, load, success, slowest, error }, index) => {
    const element = (tag, textContent, className = '') =>
      Object.assign(document.createElement(tag), { textContent, className });
    const row = body.insertRow();
    row
      .insertCell()
      .append(
        swatchFor(LINES[index]),
        element('b', name),
        element('small', about),
        element('small', error ?? '', 'error'),
      );
    for (const value of [load, success, slowest]) row.insertCell().textContent = value ?? '–';
  });
}

function showStale(text) {
  clearTimeout(staleTimer);
  status.textContent = text;
  document.body.classList.add('stale');
  for (const error of document.querySelectorAll('td .error')) error.textContent = '';
}

function show() {
  const { trouble, rows } = samples.at(-1);
  plot(samples);
  tabulate(rows);
  if (status.textContent !== STATES[trouble]) status.textContent = STATES[trouble];
  for (const button of buttons) button.ariaPressed = button.value === trouble;
  document.body.classList.remove('stale');
  clearTimeout(staleTimer);
  staleTimer = setTimeout(
    showStale,
    STALE_AFTER,
    'No news from the server: these figures are stale.',
  );
}

const source = new EventSource('/samples');

// Each connection begins with the last minute.
source.addEventListener('history', ({ data }) => {
  samples = JSON.parse(data);
  if (samples.length) show();
});

source.onmessage = ({ data }) => {
  const sample = JSON.parse(data);
  samples = [...samples.filter(({ time }) => time > sample.time - 60_000), sample];
  show();
};

source.onerror = () =>
  showStale('The dashboard’s server cannot be reached: these figures are stale.');

for (const button of buttons) {
  button.onclick = async () => {
    alert.textContent = '';
    const init = { method: 'PUT', signal: AbortSignal.timeout(STALE_AFTER) };
    const response = await fetch(`/trouble/${button.value}`, init).catch(() => undefined);
    if (!response?.ok)
      alert.textContent = `The server did not take “${button.textContent}”. Try again.`;
  };
}
