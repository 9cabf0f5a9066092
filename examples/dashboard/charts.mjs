import uPlot from '/uplot.mjs';

const SECONDS_SHOWN = 60;
const HEIGHT = 104;

/** A longer time between two samples is a gap, where the server was not running. */
const LONGEST_STEP = 1500;

export const BANDS = {
  outage: { name: 'Outage', colour: '#fbdcd7' },
  limit: { name: 'Rate limit', colour: '#fde9c8' },
  tail: { name: 'Slow tail', colour: '#dfe6f7' },
  gap: { name: 'No data', colour: '#eceef0' },
};

/** Load is drawn on a scale that is even near 0, and squeezes a backlog that drains. */
const HIGHEST_LOAD = 30;

/** Every client's chart of one kind has the same fixed axes, so that they can be compared. */
const KINDS = {
  load: {
    scale: { distr: 4, range: [0, HIGHEST_LOAD] },
    ticks: { 0: '0', 1: '1×', 4: '4×', 16: '16×' },
    lines: {
      load: { stroke: '#1f2933', width: 2 },
      limited: { stroke: '#d55e00', fill: '#d55e0099' },
    },
  },
  slowest: {
    scale: { distr: 3, range: [10, 300_000] },
    ticks: { 10: '10 ms', 1000: '1 s', 20_000: '20 s' },
    lines: { slowest: { stroke: '#0072b2', width: 2 } },
  },
};

/** Puts an empty sample in each gap, so that no line is drawn across it. */
function withGaps(samples) {
  return samples.flatMap((sample, index) => {
    const isAfterGap = sample.time - samples[index - 1]?.time > LONGEST_STEP;
    return isAfterGap ? [{ time: sample.time - 1, trouble: 'gap' }, sample] : sample;
  });
}

/** Each stretch of one trouble, in seconds before now. */
function bandsIn(samples, ages) {
  const bands = [];
  samples.forEach(({ trouble }, index) => {
    if (trouble !== samples[index - 1]?.trouble) {
      bands.push({ ...BANDS[trouble], from: ages[index - 1] ?? ages[index] });
    }
    bands.at(-1).to = ages[index];
  });
  return bands.filter(({ name }) => name);
}

function drawBands(chart, bands) {
  const { ctx, bbox } = chart;
  const x = (age) => Math.max(chart.valToPos(age, 'x', true), bbox.left);
  const { pxRatio } = uPlot;
  ctx.save();
  Object.assign(ctx, {
    font: `${11 * pxRatio}px system-ui, sans-serif`,
    textAlign: 'left',
    textBaseline: 'top',
  });
  for (const { name, colour, from, to } of bands) {
    ctx.fillStyle = colour;
    ctx.fillRect(x(from), bbox.top, x(to) - x(from), bbox.height);
    ctx.fillStyle = '#323f4b';
    const fits = ctx.measureText(name).width + 4 * pxRatio < x(to) - x(from);
    if (fits) ctx.fillText(name, x(from) + 2 * pxRatio, bbox.top + 2 * pxRatio);
  }
  ctx.restore();
}

/** Gives the function that draws one client's samples into `holder`. */
export function createChart(kind, holder) {
  const { scale, ticks, lines } = KINDS[kind];
  const font = '11px system-ui, sans-serif';
  let bands = [];
  const options = {
    width: holder.clientWidth,
    height: HEIGHT,
    padding: [4, 14, 0, 0],
    scales: { x: { time: false, range: [-SECONDS_SHOWN, 0] }, y: scale },
    axes: [
      { font, size: 22, gap: 0, splits: [-60, -30, 0], values: ['60 s ago', '30 s', 'now'] },
      {
        font,
        size: 54,
        splits: Object.keys(ticks).map(Number),
        values: Object.values(ticks),
        filter: (_, all) => all,
      },
    ].map(({ splits, values, ...axis }) => ({
      ...axis,
      splits: () => splits,
      values: () => values,
    })),
    series: [{}, ...Object.values(lines).map((line) => ({ ...line, points: { show: false } }))],
    legend: { show: false },
    cursor: { show: false },
    hooks: { drawClear: [(chart) => drawBands(chart, bands)] },
  };
  const chart = new uPlot(options, [], holder);

  return (received, client) => {
    const samples = withGaps(received);
    const ages = samples.map(({ time }) => (time - samples.at(-1).time) / 1000);
    const valueOf = (line, value) =>
      line === 'load' ? Math.min(value, HIGHEST_LOAD) : value || null;
    const valuesOf = (line) =>
      samples.map(({ rows }) => (rows ? valueOf(line, rows[client].latest[line]) : null));
    bands = bandsIn(samples, ages);
    holder.ariaLabel = `The last minute: ${bands.map(({ name }) => name).join(', then ') || 'healthy'}`;
    chart.setSize({ width: holder.clientWidth, height: HEIGHT });
    chart.setData([ages, ...Object.keys(lines).map(valuesOf)]);
  };
}
