import type { Gate, GateRequest, Outlook } from '../engine/doors/gates';

/** A wait this short is no backlog. Without it, a pace would miss the calls that arrive between turns. */
export const BRIEF_WAIT = 50;

export const OPEN: Outlook = { closedFor: 0, backlog: 0, probing: false };

/** What the gates would do between them: the worst of each. */
export function outlookOf(gates: readonly Gate[], request: GateRequest): Outlook {
  let worst = OPEN;
  for (const gate of gates) {
    const outlook = gate.outlook?.(request, 0) ?? OPEN;
    if (outlook === OPEN) continue;
    worst = {
      closedFor: Math.max(worst.closedFor, outlook.closedFor),
      backlog: Math.max(worst.backlog, outlook.backlog),
      wouldQueue: worst.wouldQueue || outlook.wouldQueue,
      probing: worst.probing || outlook.probing,
      reject: worst.reject ?? outlook.reject,
    };
  }
  return worst;
}
