/** Feeds a control law plain samples: no queue, no timer and no executor. Times are given. */
export function sampling(law) {
  const load = { running: 0, awaited: 0, waiting: 0 };
  let number = 0;
  const demand = { cost: undefined, isRetry: false, priority: 0, history: {} };

  function send(takenAt, fields = {}) {
    load.running = ++load.awaited;
    const turn = {
      ...{ ...demand, history: {}, strikes: 0, overtook: false },
      ...{ number: ++number, takenAt, startedAt: takenAt, awaited: load.awaited },
      ...{ timeout: Infinity, timeLeft: Infinity, ...fields },
    };
    const receipt = law.take(turn);
    law.start?.(turn, takenAt, receipt);
    return { turn, receipt };
  }

  function hear({ turn, receipt }, heardAt, result, fields) {
    load.running = --load.awaited;
    return law.hear({ turn, result, heardAt, load, ...fields }, receipt);
  }

  const accept = (sent, at, value?) =>
    hear(sent, at, 'accepted', { outcome: { type: 'done', value } });

  function refuse(sent, at, { sign = 'limit', hint = 0, error = 'refused' } = {}) {
    const outcome = { type: 'failed', error, hint };
    return hear(sent, at, 'refused', { outcome, refusal: { sign, hint, error } });
  }

  const timeOut = (sent, at) =>
    hear(sent, at, 'timed-out', { outcome: { type: 'failed', error: 'late', source: 'timeout' } });

  const waitAt = (now, fields = {}) => law.waitFor({ ...demand, ...fields }, now, load);
  return { law, load, send, accept, refuse, timeOut, waitAt };
}
