import { ignore } from '../close-unread';
import type { Run } from '../engine/doors/calls';
import type { GuardResult } from '../engine/doors/gates';
import { FetchCall } from './fetch-call';
import type { Place } from './resumed-response';

/** Chromium gives a 204 an empty body, though no `Response` can be made with one. */
function hasReadableBody({ ok, status, body }: Response): boolean {
  return ok && status !== 204 && status !== 205 && !!body?.getReader && !body.locked;
}

/** A request of a client with `resume: true`. A GET goes on until its body has been read. */
export class ResumingCall extends FetchCall {
  /** The places of the attempts that have succeeded, of which a hedge may make two. */
  private readonly places = new Map<Response | undefined, Place>();

  goesOn({ value }: Run<Response>): Promise<GuardResult> {
    return new Promise((free) => this.places.set(value, free));
  }

  override async respond(): Promise<Response> {
    // A page that cannot load the code still gets its response, as plain `fetch` would give it.
    const loading = import('./resumed-response').catch(ignore);
    try {
      const response = await super.respond();
      if (this.method !== 'GET' || !hasReadableBody(response)) return response;
      return (await loading)?.resumed(this, response, this.places.get(response)) ?? response;
    } finally {
      for (const free of this.places.values()) free('success');
    }
  }
}
