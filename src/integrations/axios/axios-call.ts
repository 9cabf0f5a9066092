import axios, { type AxiosError, type AxiosResponse, type InternalAxiosRequestConfig } from 'axios';
import { type AttemptContext, type Run, run } from '../../engine/doors/calls';
import { closeStream } from '../../close-unread';
import { Scope } from '../../signals/scope';
import type { Failure } from '../../errors/failure';
import { field, nameOf } from '../../errors/links';
import { ClientCall } from '../../http/client-call';
import type { HttpSettings } from '../../http/options';
import { keepAbortable } from '../../responses/response';
import type { SentRequest } from '../../http/write-safety';
import { isOneShot } from '../../responses/one-shot';
import { wasDirect, watchingFetch } from './redirects';

type Config = InternalAxiosRequestConfig;

const isAxiosError = (error: unknown): error is AxiosError => field(error, 'isAxiosError') === true;

/** The data of responses that callbacks are being shown, as the adapter gave it. */
const unparsed = /* @__PURE__ */ new WeakMap<object, string>();

class AxiosCall extends ClientCall<AxiosResponse, Config> {
  constructor(
    settings: HttpSettings,
    signal: AbortSignal | undefined,
    protected readonly request: Config,
  ) {
    super(settings, signal);
  }

  readonly send = (context: AttemptContext): Promise<AxiosResponse> => {
    const config = this.request;
    const isRetry = context.attempt > 1 || context.hedged;
    const { methods, policy } = this.settings;
    const watched = isRetry || policy.atMostOnce || !methods.includes(this.method);
    const chosen = config.adapter;
    const adapter = axios.getAdapter(
      chosen ?? axios.defaults.adapter,
      watched ? { env: watchingFetch(config.env) } : config,
    );
    // axios-mock-adapter deletes itself from the config, so each outcome puts the adapter back.
    return adapter(context.scope ? { ...config, signal: context.signal } : config).then(
      (response) => {
        config.adapter = chosen;
        response.config = config;
        if (this.isFailure(response) || policy.poll) this.show(response);
        return response;
      },
      (error: unknown) => {
        config.adapter = chosen;
        if (!isAxiosError(error)) throw error;
        error.config = config;
        if (error.response) error.response.config = config;
        if (error.response) this.show(error.response);
        throw error;
      },
    );
  };

  protected override errorFor(response: AxiosResponse): Error {
    const { status } = response;
    const code = status >= 400 && status < 500 ? 'ERR_BAD_REQUEST' : 'ERR_BAD_RESPONSE';
    const message = `Request failed with status code ${status}`;
    return new axios.AxiosError(message, code, this.request, response.request, response);
  }

  prepare(lastError: unknown): Promise<void> {
    return this.callBeforeRetry(this.request, lastError);
  }

  override release(run: Run<AxiosResponse>, taken: boolean): void {
    super.release(run, taken);
    if (!taken) closeStream(this.request.data);
  }

  protected statusOf(response: AxiosResponse): number {
    return response.status;
  }

  protected override present(error: unknown): AxiosError {
    if (isAxiosError(error)) return error;
    const code = nameOf(error) === 'TimeoutError' ? 'ETIMEDOUT' : undefined;
    return axios.AxiosError.from(Object(error) as Error, code, this.request);
  }

  protected get url(): string {
    const { url, baseURL, allowAbsoluteUrls } = this.request;
    return new axios.Axios({}).getUri({ url, baseURL, allowAbsoluteUrls }) ?? '';
  }

  protected get sent(): SentRequest {
    return {
      method: this.method,
      headers: this.request.headers,
      oneShot: isOneShot(this.request.data),
    };
  }

  protected wasDirect({ error }: Failure): boolean {
    return wasDirect(this.request, field(error, 'request'));
  }

  private get method(): string {
    return (this.request.method ?? 'get').toUpperCase();
  }

  /** Transforms have not run yet at the adapter, and callbacks expect JSON to be parsed. */
  private show(response: AxiosResponse): void {
    const raw: unknown = response.data;
    if (typeof raw !== 'string' || (this.request.responseType ?? 'json') !== 'json') return;
    try {
      response.data = JSON.parse(raw) as unknown;
      unparsed.set(response, raw);
    } catch {
      // Like axios, leave text that is no JSON as it is.
    }
  }
}

export async function sendWithRetries(
  config: Config,
  settings: HttpSettings,
): Promise<AxiosResponse> {
  const { cancelToken } = config;
  const signal = (config.signal ?? undefined) as AbortSignal | undefined;
  // The loop obeys one signal, so the older `cancelToken` is folded into one with the caller's.
  const either = cancelToken && new Scope(signal);
  const cancel = (): void => either?.abort(cancelToken?.reason);
  cancelToken?.subscribe(cancel);

  let response: AxiosResponse | undefined;
  try {
    const call = new AxiosCall(settings, either?.signal ?? signal, config);
    return (response = await run(call, call.runner));
  } catch (error) {
    if (isAxiosError(error)) response = error.response;
    throw error;
  } finally {
    // The transforms must get the last response as the adapter gave it.
    if (response && unparsed.has(response)) response.data = unparsed.get(response);
    cancelToken?.unsubscribe(cancel);
    if (either) keepAbortable(response, either);
  }
}
