import { Alarm, type Interrupts, isInterrupted } from './alarm';
import { stepOfWait } from './clock';

function wakeInSteps(ms: number, wake: () => void, interrupts: Interrupts, unref: boolean): void {
  const [endsAt, step] = [Date.now() + ms, stepOfWait(ms)];
  let leftByTimers = ms;
  function goOn(): void {
    const left = Math.min(leftByTimers, endsAt - Date.now());
    leftByTimers = left - step;
    if (left <= 0 || isInterrupted(interrupts)) wake();
    else new Alarm(Math.min(left, step), goOn, interrupts, unref);
  }
  goOn();
}

/** Resolves after `ms`, which includes any time that the machine sleeps, or on an interrupt. */
export function sleep(ms: number, interrupts: Interrupts, unref: boolean): Promise<void> {
  return new Promise((resolve) => {
    if (ms > stepOfWait(ms)) wakeInSteps(ms, resolve, interrupts, unref);
    else new Alarm(ms, resolve, interrupts, unref);
  });
}
