import { createRetryableAxiosInstance } from 'retry-executor/axios';
import { createRetryableFetch } from 'retry-executor/http';

const hasty = (options = {}) => (options.executor ? options : { retryDelay: 0, ...options });

export const fetchWith = (options?) => createRetryableFetch(hasty(options));

export const axiosWith = (config, options?) =>
  createRetryableAxiosInstance({ proxy: false, ...config }, hasty(options));

const viaFetch = (options) => {
  const send = fetchWith(options);
  return async (url, { follow = true, ...init } = {}) => {
    const response = await send(url, {
      duplex: 'half',
      redirect: follow ? 'follow' : 'manual',
      ...init,
    });
    return { status: response.status, stream: response.body };
  };
};

const viaAxios = (adapter) => (options) => {
  const instance = axiosWith({ adapter, responseType: 'stream' }, options);
  return async (url, { body: data, follow = true, ...config } = {}) => {
    const response = await instance({ url, data, maxRedirects: follow ? 5 : 0, ...config }).catch(
      (error) => error.response ?? Promise.reject(error),
    );
    return { status: response.status, stream: response.data };
  };
};

/** Each client behind one shape: `create(options)(url, init)` gives the status and the unread body. */
export const CLIENTS = [
  ['fetch', viaFetch],
  ['axios over http', viaAxios('http')],
  ['axios over fetch', viaAxios('fetch')],
];
