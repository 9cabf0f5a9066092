import { type GiveUp, NEVER_RAN, type Permit } from '../engine/doors/gates';
import { Attempt, type Execution } from '../engine/doors/runners';
import { BRIEF_WAIT } from '../guards/outlook';
import { isPending, type MaybeAsync } from '../maybe-async';
import { Alarm } from '../signals/alarm';
import { Scope } from '../signals/scope';
import type { KeyCall } from './key-call';

type Answer = Permit | GiveUp;

/**
 * Asks the gates of the `preferred` key and, if those keep it waiting, of the `others` too. It gives an
 * attempt that has the first permit, or that has ended as the preferred key's refusal says.
 */
export function firstWithRoom<T>(
  execution: Execution<T>,
  number: number,
  preferred: KeyCall<T>,
  others: () => KeyCall<T>[],
): MaybeAsync<Attempt<T>> {
  const recall = new Scope(execution.shutdown);
  const ask = (key: KeyCall<T>): MaybeAsync<Answer> =>
    execution.admit(new Attempt(key, number, { recall: recall.signal })) as MaybeAsync<Answer>;
  const attemptAt = (key: KeyCall<T>, answer: Answer): Attempt<T> => {
    const attempt = new Attempt(key, number);
    recall.close();
    return answer.type === 'permit'
      ? Object.assign(attempt, { permit: answer })
      : attempt.end(answer);
  };
  const first = ask(preferred);
  if (!isPending(first)) return attemptAt(preferred, first);

  const askedAt = performance.now();
  return new Promise((resolve) => {
    let isSettled = false;
    const hear = (key: KeyCall<T>, answer: Answer): void => {
      if (isSettled) return void (answer.type === 'permit' && answer.release(NEVER_RAN));
      if (answer.type === 'rejected' && key !== preferred) return;
      isSettled = true;
      execution.queued += performance.now() - askedAt;
      alarm.stop();
      recall.abort(new Error('Another key has had room first'));
      resolve(attemptAt(key, answer));
    };
    const follow = (key: KeyCall<T>, answer: MaybeAsync<Answer>): void => {
      if (!isPending(answer)) return hear(key, answer);
      answer.then(
        (given) => hear(key, given),
        (fault) => hear(key, execution.faultStop(fault)),
      );
    };
    const alarm = new Alarm(BRIEF_WAIT, () => {
      for (const key of others()) if (!isSettled) follow(key, ask(key));
    });
    follow(preferred, first);
  });
}
