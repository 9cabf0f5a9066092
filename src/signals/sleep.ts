import { Alarm, type Interrupts, isInterrupted } from './alarm';
import { stepOfWait } from './clock';

/** Resolves after `ms`, which includes any time that the machine sleeps, or on an interrupt. */
export function sleep(ms: number, interrupts: Interrupts, unref: boolean): Promise<void> {
  const step = stepOfWait(ms);
  return new Promise((resolve) => {
    if (ms <= step) return void new Alarm(ms, resolve, interrupts, unref);
    const endsAt = Date.now() + ms;
    const goOn = (leftByTimers: number): void => {
      const left = Math.min(leftByTimers, endsAt - Date.now());
      if (left <= 0 || isInterrupted(interrupts)) resolve();
      else new Alarm(Math.min(left, step), () => goOn(left - step), interrupts, unref);
    };
    goOn(ms);
  });
}
