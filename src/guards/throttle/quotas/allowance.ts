/** What one quota allows an attempt now. */
export interface Allowance {
  /** That of the amounts. If it is unset, they count turns. */
  readonly unit: string | undefined;
  /** What the attempt is expected to spend. */
  readonly charge: number;
  readonly room: number;
  /** By how much the room grows in a millisecond. */
  readonly refill: number;
  /** How long until the room may change in any other way. */
  readonly changesIn: number;
}

export function waitOf({ charge, room, refill, changesIn }: Allowance): number {
  return charge > room ? Math.min((charge - room) / refill, changesIn) : 0;
}

export function changingIn(allowance: Allowance, most: number): Allowance {
  return { ...allowance, changesIn: Math.min(allowance.changesIn, most) };
}
