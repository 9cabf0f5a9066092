import axios, { type AxiosError, type AxiosResponse, type InternalAxiosRequestConfig } from 'axios';
import { unwatchAbort, watchAbort } from '../../engine/abort-watch';
import type { AttemptContext } from '../../engine/attempt-context';
import type { Failure } from '../../errors/failure';
import { TimeoutError } from '../../errors/timeout-error';
import { hasFailed, type HttpCall, runHttp } from '../../http/http-execution';
import type { HttpSettings } from '../../http/options';
import type { AnyResponse } from '../../http/response';
import { isSafeToResend } from '../../http/write-safety';
import { isLimited } from '../../policy';
import { wasDirect, watchingRedirects } from './redirects';

class AxiosCall implements HttpCall<AxiosResponse> {
  /** The response that callbacks are being shown, and its data as the adapter gave it. */
  private shown: { response: AxiosResponse; raw: string } | undefined = undefined;
  private sending = 0;

  constructor(
    readonly settings: HttpSettings,
    readonly signal: AbortSignal | undefined,
    private readonly config: InternalAxiosRequestConfig,
  ) {}

  send(context: AttemptContext): Promise<AxiosResponse> {
    const { config, settings } = this;
    const isWrite = !settings.methods.includes(this.method);
    const adapter = axios.getAdapter(
      config.adapter ?? axios.defaults.adapter,
      isWrite ? { env: watchingRedirects(config.env) } : config,
    );
    const { attempt } = context;
    this.sending = attempt;
    const sent = isLimited(settings.policy) ? { ...config, signal: context.signal } : config;
    return adapter(sent).then(
      (response) => {
        const inspected = hasFailed(settings, response) || settings.policy.resultComparators.length;
        if (sent !== config) response.config = config;
        if (inspected && attempt === this.sending) this.show(response);
        return response;
      },
      (error: unknown) => {
        if (!axios.isAxiosError(error)) throw error;
        error.config = config;
        if (error.response) error.response.config = config;
        if (error.response && attempt === this.sending) this.show(error.response);
        throw error;
      },
    );
  }

  responseIn(response: AxiosResponse): AnyResponse {
    return response;
  }

  errorFor(failed: AnyResponse): Error {
    const response = failed as AxiosResponse;
    const { status } = response;
    const code = status >= 400 && status < 500 ? 'ERR_BAD_REQUEST' : 'ERR_BAD_RESPONSE';
    const message = `Request failed with status code ${status}`;
    return new axios.AxiosError(message, code, this.config, response.request, response);
  }

  isSafeToResend(failure: Failure, response: AnyResponse | undefined): boolean {
    const { config, method } = this;
    const direct = wasDirect(config, (failure.error as AxiosError | undefined)?.request);
    const sent = { method, headers: config.headers, body: config.data as unknown, direct };
    return isSafeToResend(sent, failure, response, this.settings.methods);
  }

  present(error: unknown): AxiosError {
    if (axios.isAxiosError(error)) return error;
    const code = error instanceof TimeoutError ? 'ETIMEDOUT' : undefined;
    return axios.AxiosError.from(Object(error) as Error, code, this.config);
  }

  prepare(error: unknown): unknown {
    return this.settings.beforeRetry?.(this.config, error);
  }

  /** Hands the last response back as the adapter gave it, for the transforms to run on. */
  finish(): void {
    if (this.shown) this.shown.response.data = this.shown.raw;
  }

  private get method(): string {
    return (this.config.method ?? 'get').toUpperCase();
  }

  /** Transforms have not run yet at the adapter, and callbacks expect JSON to be parsed. */
  private show(response: AxiosResponse): void {
    const raw: unknown = response.data;
    if (typeof raw !== 'string' || (this.config.responseType ?? 'json') !== 'json') return;
    this.shown = { response, raw };
    try {
      response.data = JSON.parse(raw) as unknown;
    } catch {
      // Like axios, leave text that is no JSON as it is.
    }
  }
}

export async function sendWithRetries(
  config: InternalAxiosRequestConfig,
  settings: HttpSettings,
): Promise<AxiosResponse> {
  const { cancelToken } = config;
  const signal = (config.signal ?? undefined) as AbortSignal | undefined;
  // The loop obeys one signal, so the older `cancelToken` is folded into one with the caller's.
  const controller = cancelToken && new AbortController();
  const abort = (): void => controller?.abort(cancelToken?.reason ?? signal?.reason);
  if (cancelToken) {
    cancelToken.subscribe(abort);
    watchAbort(signal, abort);
  }

  const call = new AxiosCall(settings, controller?.signal ?? signal, config);
  try {
    return await runHttp(call);
  } finally {
    call.finish();
    if (cancelToken) {
      cancelToken.unsubscribe(abort);
      unwatchAbort(signal, abort);
    }
  }
}
