import uPlot from '/uplot.mjs';

const SECONDS_SHOWN = 60;

/** Told apart by dashes too, as lines often lie on top of each other. */
export const LINES = [
  { stroke: '#d55e00', width: 3 },
  { stroke: '#0072b2', width: 2, dash: [10, 5] },
  { stroke: '#aa3377', width: 2, dash: [3, 4] },
  { stroke: '#009e73', width: 2 },
  { stroke: '#332288', width: 1.5 },
];

const SCALES = {
  load: { range: (_, _low, high) => [0, Math.max(180, high)] },
  success: { range: [0, 105] },
  slowest: { distr: 3, range: [10, 30_000] },
};

let samples = [];
const charts = {};
const ageOf = ({ time }) => (time - samples.at(-1).time) / 1000;

function shadeTrouble(chart) {
  const { ctx, bbox } = chart;
  const left = (sample) =>
    Math.max(Math.round(chart.valToPos(ageOf(sample), 'x', true)), bbox.left);
  ctx.fillStyle = '#fde9c8';
  samples.slice(1).forEach((sample, index) => {
    const from = left(samples[index]);
    if (sample.trouble !== 'none') ctx.fillRect(from, bbox.top, left(sample) - from, bbox.height);
  });
}

function markNormalLoad(chart) {
  const { ctx, bbox } = chart;
  const y = chart.valToPos(samples.at(-1).normalLoad, 'y', true);
  const { pxRatio } = uPlot;
  Object.assign(ctx, { fillStyle: '#52606d', textAlign: 'left', textBaseline: 'top' });
  ctx.font = `${12 * pxRatio}px system-ui, sans-serif`;
  ctx.fillRect(bbox.left, y, bbox.width, pxRatio);
  ctx.fillText('normal load', bbox.left + 4 * pxRatio, y + 6 * pxRatio);
}

function createChart(measure, holder, size) {
  const onPowersOfTen = (_, ticks) => ticks.map((tick) => (Math.log10(tick) % 1 ? null : tick));
  const options = {
    ...size,
    scales: { x: { time: false, range: [-SECONDS_SHOWN, 0] }, y: SCALES[measure] },
    axes: [
      { size: 30, values: (_, ticks) => ticks.map((tick) => (tick ? `${tick} s` : 'now')) },
      {
        size: 56,
        ...(measure === 'slowest' && { filter: onPowersOfTen, grid: { filter: onPowersOfTen } }),
      },
    ],
    series: [{}, ...LINES.map((line) => ({ ...line, points: { show: false } }))],
    legend: { show: false },
    cursor: { show: false },
    hooks: { drawClear: [shadeTrouble], draw: measure === 'load' ? [markNormalLoad] : [] },
  };
  return new uPlot(options, [], holder);
}

export function plot(latest) {
  samples = latest;
  for (const measure of Object.keys(SCALES)) {
    const holder = document.getElementById(measure);
    const size = { width: holder.clientWidth, height: 160 };
    const chart = (charts[measure] ??= createChart(measure, holder, size));
    chart.setSize(size);
    chart.setData([
      samples.map(ageOf),
      ...LINES.map((_, index) => samples.map(({ rows }) => rows[index][measure])),
    ]);
  }
}
