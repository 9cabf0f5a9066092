// All the quotas that a service's answers state. It assumes that an answer's figures include its own
// request, and the earlier ones that it has not overtaken.
import type { Finding } from '../limit';
import { LONG_WAIT } from '../long-waits';
import { type Allowance, waitOf } from './allowance';
import { type Ledger, Quota, type Want } from './quota';
import { NOTHING, type Spending } from './spending';
import type { Answer } from './stated';
import type { Start } from './supply';

/** The quotas that one answer states together, which all hold for calls like it. */
interface Resource {
  readonly quotas: readonly Quota[];
  lastAnswer: number;
}

/** A resource is forgotten once so many answers have been about others. That bounds their number too. */
const OTHER_ANSWERS = 16;

export const resourceOf = ({ stated }: Answer): string => stated.map(({ name }) => name).join();

export const longestOf = (allowances: Allowance[]): number =>
  Math.max(0, ...allowances.map(waitOf));

export class Quotas implements Ledger {
  spending = NOTHING;
  /** The number of the latest turn. */
  lastTurn = 0;
  /** Those of the latest answer that stated any. */
  latest: readonly Quota[] = [];
  private readonly resources = new Map<string, Resource>();
  private answers = 0;
  /** The latest silent answer. It is about the loosest resource of all. */
  private lastSilent = -Infinity;

  constructor(private readonly host: { readonly settings: { readonly maxPause: number } }) {}

  get maxPause(): number {
    return this.host.settings.maxPause;
  }

  get believedUntil(): number {
    let latest = 0;
    this.forEach(({ claim }) => (latest = Math.max(latest, claim.checkAt)));
    return latest;
  }

  get isEmpty(): boolean {
    return !this.resources.size;
  }

  /** Nothing says which resource a call is for, so only the loosest holds it back. */
  allowancesFor(want: Want, now: number): Allowance[] {
    const each = this.binding().map((quotas) =>
      quotas.map((quota) => quota.allowanceFor(want, now)),
    );
    return each.sort((a, b) => longestOf(a) - longestOf(b))[0] ?? [];
  }

  spentFor(now: number): number {
    const each = this.binding().map((quotas) =>
      Math.max(...quotas.map((quota) => quota.spentFor(now))),
    );
    return each.length && Math.min(...each);
  }

  isClosedForLong(now: number): boolean {
    return this.latest.some(({ claim }) => claim.closedUntil - now > LONG_WAIT);
  }

  /** All that has been sent now amounts to `spending`, and `turn` was the last of it. */
  spend(turn: Start, spending: Spending): void {
    const before = this.spending;
    this.spending = spending;
    this.lastTurn = Math.max(this.lastTurn, turn.number);
    this.forEach((quota) => quota.spend(turn, before));
  }

  hearSilence(): void {
    this.lastSilent = ++this.answers;
  }

  hear(answer: Answer): void {
    const { stated, isSilent } = answer;
    const name = resourceOf(answer);
    if (stated.length) {
      this.latest = this.resources.get(name)?.quotas ?? stated.map((one) => new Quota(one, this));
      this.resources.set(name, { quotas: this.latest, lastAnswer: ++this.answers });
    } else if (isSilent) {
      this.hearSilence();
    }
    for (const [other, { quotas, lastAnswer }] of this.resources) {
      if (this.answers - lastAnswer >= OTHER_ANSWERS) this.resources.delete(other);
      const own = other === name ? stated : [];
      quotas.forEach((quota, index) => quota.hear(answer, own[index]));
    }
  }

  /** What to make of a refusal, if it has borne a quota out. */
  findingOn(want: Want, hint: number, now: number): Finding | undefined {
    const isProven = (quota: Quota): boolean =>
      quota.claim.refusedAt === now && waitOf(quota.allowanceFor(want, now)) > 0;
    const binding = this.binding();
    if (binding.length && binding.every((quotas) => quotas.some(isProven))) {
      const takesWait = hint > 0 && this.spentFor(now) >= hint - 1;
      return { diagnosis: 'limit', isExplained: true, isFree: true, takesWait };
    }
    if (!this.latest.some(isProven)) return undefined;
    // It was let through for a looser resource's sake. One route's long wait must not pause the others.
    return hint > LONG_WAIT ? { isExplained: true } : { isFree: true };
  }

  forEach(action: (quota: Quota) => void): void {
    if (this.isEmpty) return;
    for (const { quotas } of this.resources.values()) quotas.forEach(action);
  }

  private binding(): (readonly Quota[])[] {
    if (this.isEmpty || this.answers - this.lastSilent < OTHER_ANSWERS) return [];
    return [...this.resources.values()].map(({ quotas }) => quotas);
  }
}
