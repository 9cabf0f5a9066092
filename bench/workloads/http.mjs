import axios from 'axios';
import axiosRetry from 'axios-retry';
import { handleAll } from 'cockatiel';
import fetchRetry from 'fetch-retry';
import { createRetryableAxiosInstance } from '../../dist/axios.mjs';
import { createRetryableFetch, withRetry } from '../../dist/http.mjs';
import { theirs } from './core.mjs';
import { shared } from './operations.mjs';

const url = 'http://127.0.0.1/items';
const response = new Response('ok');
const stubFetch = async () => response;
const adapter = async (config) => ({ status: 200, headers: {}, data: 'ok', config });

const theirsByStatus = () => theirs(handleAll.orWhenResult(({ status }) => status >= 500));

function overFetch(id, title, call) {
  const contenders = {
    bare: shared(() => stubFetch, call),
    ours: shared(() => createRetryableFetch({ fetch: stubFetch }), call),
    'fetch-retry': shared(() => fetchRetry(stubFetch), call),
  };
  return { id, title, contenders };
}

function overAxios(id, title, call) {
  const withAxiosRetry = () => {
    const instance = axios.create({ adapter });
    axiosRetry(instance);
    return instance;
  };
  const contenders = {
    bare: shared(() => axios.create({ adapter }), call),
    ours: shared(() => createRetryableAxiosInstance({ adapter }), call),
    'axios-retry': shared(withAxiosRetry, call),
  };
  return { id, title, contenders };
}

const post = (body) => (send) =>
  send(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body });

export const http = [
  overFetch('fetch', 'fetch: a GET over a stub', (send) => send(url)),
  overFetch('fetch-post', 'fetch: a POST of 1 MB of text', post('x'.repeat(1e6))),
  overFetch('fetch-bytes', 'fetch: a POST of 64 kB of bytes', post(new Uint8Array(64_000))),
  overAxios('axios', 'axios: a GET over a stub', (api) => api.get(url)),
  overAxios('axios-post', 'axios: a POST', (api) => api.post(url, { amount: 10 })),
  {
    id: 'with-retry',
    title: '`withRetry` around a stub',
    contenders: {
      bare: () => stubFetch,
      ours: () => () => withRetry(stubFetch),
      cockatiel: shared(theirsByStatus, (policy) => policy.execute(stubFetch)),
    },
  },
  {
    id: 'with-retry-options',
    title: '`withRetry` with options, checked on each call',
    contenders: {
      bare: () => stubFetch,
      ours: () => () => withRetry(stubFetch, { maxRetries: 2, retryDelay: 100 }),
      cockatiel: () => () => theirsByStatus().execute(stubFetch),
    },
  },
];
