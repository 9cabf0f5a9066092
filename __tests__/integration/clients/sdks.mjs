// One request through each real client, with its own retries off, dummy credentials and an explicit
// endpoint. Each is `(url, { signal, timeout }) => Promise`, and reads the whole body.
import { createOpenAI } from '@ai-sdk/openai';
import Anthropic from '@anthropic-ai/sdk';
import { DynamoDBClient, ListTablesCommand } from '@aws-sdk/client-dynamodb';
import { ListBucketsCommand, S3Client } from '@aws-sdk/client-s3';
import { Octokit } from '@octokit/core';
import { generateText } from 'ai';
import { Gaxios } from 'gaxios';
import got from 'got';
import ky from 'ky';
import nodeFetch from 'node-fetch';
import { ofetch } from 'ofetch';
import OpenAI from 'openai';
import Stripe from 'stripe';
import superagent from 'superagent';
import { request } from 'undici';

const messages = [{ role: 'user', content: 'hi' }];

/** For a client whose only timeout is the signal that it is given. */
const limited = ({ signal, timeout }) => (timeout ? AbortSignal.timeout(timeout) : signal);

const awsConfig = (endpoint, timeout) => ({
  endpoint,
  region: 'us-east-1',
  maxAttempts: 1,
  credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' },
  requestHandler: { requestTimeout: timeout, throwOnRequestTimeout: true },
});

export const SDKS = {
  openai: (baseURL, { signal, timeout }) =>
    new OpenAI({ baseURL, apiKey: 'dummy', maxRetries: 0, timeout }).chat.completions.create(
      { model: 'm', messages },
      { signal },
    ),
  anthropic: (baseURL, { signal, timeout }) =>
    new Anthropic({ baseURL, apiKey: 'dummy', maxRetries: 0, timeout }).messages.create(
      { model: 'm', max_tokens: 1, messages },
      { signal },
    ),
  ai: (baseURL, { signal, timeout }) =>
    generateText({
      model: createOpenAI({ baseURL, apiKey: 'dummy' }).chat('m'),
      messages,
      maxRetries: 0,
      abortSignal: signal,
      timeout,
    }),
  dynamodb: (url, { signal, timeout }) =>
    new DynamoDBClient(awsConfig(url, timeout)).send(new ListTablesCommand({}), {
      abortSignal: signal,
    }),
  s3: (url, { signal, timeout }) =>
    new S3Client(awsConfig(url, timeout)).send(new ListBucketsCommand({}), { abortSignal: signal }),
  stripe(url, { timeout }) {
    const { hostname: host, port } = new URL(url);
    const config = {
      host,
      port,
      protocol: 'http',
      maxNetworkRetries: 0,
      timeout,
      telemetry: false,
    };
    return new Stripe('sk_test_dummy', config).customers.retrieve('cus_1');
  },
  got: (url, { signal, timeout }) =>
    got(url, { retry: { limit: 0 }, signal, timeout: { request: timeout } }),
  ky: (url, { signal, timeout = false }) => ky(url, { retry: 0, signal, timeout }).text(),
  async undici(url, { signal, timeout }) {
    const response = await request(url, { signal, headersTimeout: timeout });
    return response.statusCode < 400 ? response.body.text() : response;
  },
  gaxios: (url, { signal, timeout }) =>
    new Gaxios().request({ url, signal, timeout, retry: false }),
  octokit: (baseUrl, options) =>
    new Octokit({ baseUrl }).request('GET /', { request: { signal: limited(options) } }),
  superagent(url, { signal, timeout }) {
    const sent = superagent.get(url).timeout(timeout ?? 0);
    signal?.addEventListener('abort', () => void sent.abort());
    return sent;
  },
  async 'node-fetch'(url, { signal }) {
    const response = await nodeFetch(url, { signal });
    return response.ok ? response.text() : response;
  },
  ofetch: (url, { signal, timeout }) => ofetch(url, { signal, timeout, retry: 0 }),
};
