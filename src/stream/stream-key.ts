import type { CheckedOptions, Run } from '../engine/doors/calls';
import type { GuardResult } from '../engine/doors/gates';
import type { Failure } from '../errors/failure';
import { KeyCall } from '../failover/key-call';
import type { StoppedBy } from '../observe/events';
import type { Cursor, Read } from './cursor';

/** A stream's reads from one of its keys. */
export class StreamKey<T> extends KeyCall<Read<T>> {
  constructor(
    private readonly cursor: Cursor<T>,
    options: CheckedOptions,
    isMixed: boolean,
  ) {
    super(
      cursor.policy,
      cursor.schedule,
      (context) => cursor.sendTo(options.key, context),
      options,
      isMixed,
    );
  }

  override get isUnderWay(): boolean {
    return this.cursor.isUnderWay && this.cursor.connection?.key === this.options.key;
  }

  goesOn(): Promise<GuardResult> | undefined {
    return this.cursor.goesOn();
  }

  override onFailure(failure: Failure, run: Run<Read<T>>): void {
    super.onFailure(failure, run);
    this.holdFor(this.cursor.onFailure(failure, run));
  }

  veto(): StoppedBy | undefined {
    return this.cursor.veto();
  }
}
