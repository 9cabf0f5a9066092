import uPlot from '/uplot.mjs';

const SAMPLES_SHOWN = 120;
const LINES = [{ stroke: '#c2410c' }, { stroke: '#0369a1', dash: [8, 4] }];

const button = document.querySelector('button');
const status = document.querySelector('[role=status]');
const samples = [];
const charts = {};

function plot(measure, max) {
  const holder = document.getElementById(measure);
  const size = { width: holder.clientWidth, height: 190 };
  const { rows } = samples[0];
  const series = rows.map(({ name }, index) => ({
    label: name,
    width: 2,
    points: { show: false },
    ...LINES[index],
  }));
  const scales = { x: { time: false }, y: { range: (_, low, high) => [0, Math.max(max, high)] } };
  const axes = [{ values: (_, ticks) => ticks.map((tick) => `${tick} s`) }, {}];
  const options = { ...size, scales, axes, series: [{}, ...series], legend: { live: false } };
  const chart = (charts[measure] ??= new uPlot(options, [], holder));
  chart.setSize(size);
  chart.setData([
    samples.map(({ time }) => (time - samples.at(-1).time) / 1000),
    ...rows.map((_, index) => samples.map((sample) => sample.rows[index][measure])),
  ]);
}

function tabulate(rows) {
  const body = document.getElementById('totals');
  body.replaceChildren();
  for (const { name, load, totals = {}, lastError } of rows) {
    const row = body.insertRow();
    const { executions, attempts, recovered, failures } = totals;
    for (const value of [name, load, executions, attempts, recovered, failures, lastError]) {
      row.insertCell().textContent = value ?? '–';
    }
  }
}

const source = new EventSource('/samples');

source.onmessage = ({ data }) => {
  const sample = JSON.parse(data);
  if (samples.push(sample) > SAMPLES_SHOWN) samples.shift();
  plot('load', 220);
  plot('success', 105);
  tabulate(sample.rows);
  status.textContent = `The service is ${sample.outage ? 'down' : 'up'}, and the breaker is ${sample.breaker}.`;
  button.textContent = sample.outage ? 'End the outage' : 'Start an outage';
  button.disabled = false;
};

source.onerror = () => {
  status.textContent = 'The dashboard’s server has stopped.';
  button.disabled = true;
};

button.onclick = () => fetch('/outage', { method: samples.at(-1).outage ? 'DELETE' : 'PUT' });
