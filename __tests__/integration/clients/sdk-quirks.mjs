// What real SDKs make of the answers that their services give, and what we make of that.
import { text } from 'node:stream/consumers';
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import { LogLevel, WebClient } from '@slack/web-api';
import { Effect } from 'effect';
import Stripe from 'stripe';
import { httpErrors } from '../../../dist/classifiers.mjs';
import { withRetry } from '../../../dist/http.mjs';
import { CircuitBreaker } from '../../../dist/index.mjs';
import { serve } from '../../../examples/support/serve.mjs';
import { freePort } from '../support/redis.mjs';
import { once, report } from './observe.mjs';
import { SDKS } from './sdks.mjs';

const CLIENTS = {
  ...SDKS,
  effect: (url) => Effect.runPromise(Effect.promise(() => SDKS.openai(url, {}))),
  effectTry: (url) => Effect.runPromise(Effect.tryPromise(() => SDKS.openai(url, {}))),
  genai: (baseUrl) =>
    new GoogleGenAI({ apiKey: 'dummy', httpOptions: { baseUrl } }).models.generateContent({
      model: 'm',
      contents: 'hi',
    }),
  slack: (slackApiUrl) =>
    new WebClient('dummy', {
      slackApiUrl,
      rejectRateLimitedCalls: true,
      retryConfig: { retries: 0 },
      logLevel: LogLevel.ERROR,
    }).api.test(),
  async anthropicStream(baseURL) {
    const messages = [{ role: 'user', content: 'hi' }];
    const client = new Anthropic({ baseURL, apiKey: 'dummy', maxRetries: 0 });
    const events = await client.messages.create({
      model: 'm',
      max_tokens: 1,
      messages,
      stream: true,
    });
    for await (const event of events) void event;
  },
};

const json = (status, body, headers) => (response) =>
  response
    .writeHead(status, { 'content-type': 'application/json', ...headers })
    .end(JSON.stringify(body));

const inTurn =
  (...answers) =>
  (response) =>
    (answers.length > 1 ? answers.shift() : answers[0])(response);

/** The kind of the failure, and its hint if it has one. */
const meaning = (client, respond) => async () => {
  const server = await serve((request, response) =>
    request.resume().on('end', () => respond(response)),
  );
  const known = httpErrors(await CLIENTS[client](server.url, {}).catch((error) => error));
  return [known?.kind ?? 'unknown', known?.retryAfter].join(' ').trim();
};

const dynamo = (type, fields, headers) =>
  json(400, { __type: `com.amazonaws.dynamodb.v20120810#${type}`, ...fields }, headers);
const cancelled = (...codes) =>
  dynamo('TransactionCanceledException', { CancellationReasons: codes.map((Code) => ({ Code })) });
const secondary = (status) =>
  json(
    status,
    { message: 'You have exceeded a secondary rate limit. Please wait a few minutes.' },
    { 'x-ratelimit-remaining': '4000' },
  );
const outOfCredit = json(429, {
  error: { message: 'no', type: 'insufficient_quota', code: 'credit_balance_exhausted' },
});
const tooLarge = json(429, {
  error: {
    message: 'Request too large for m on tokens per min (TPM): Limit 30000, Requested 50000.',
    type: 'tokens',
    code: 'rate_limit_exceeded',
  },
});
const retryInfo = { '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: '34.4s' };

/** How many idempotency keys one refund is sent under, and what a breaker makes of it. */
const refund = (respond, options) => async () => {
  const keys = new Set();
  const server = await serve(async (request, response) => {
    keys.add(request.headers['idempotency-key']);
    await text(request);
    respond(response);
  });
  const port = respond ? new URL(server.url).port : await freePort();
  const stripe = new Stripe('sk_test_dummy', {
    host: '127.0.0.1',
    port,
    protocol: 'http',
    telemetry: false,
    ...options,
  });
  const breaker = new CircuitBreaker({ minimumCalls: 1, resetAfter: 1e-3 });
  let [calls, opened] = [0, false];
  breaker.onStateChange(() => (opened = true));
  const executor = once.withCircuitBreaker(breaker);
  await withRetry(() => (calls++, stripe.refunds.create({ charge: 'ch_1' })), { executor }).catch(
    () => {},
  );
  return { calls, keys: keys.size, opened };
};

await report({
  'OpenAI is out of credit': meaning('openai', outOfCredit),
  'OpenAI is out of credit, through ai': meaning('ai', outOfCredit),
  'OpenAI is out of credit, through got': meaning('got', outOfCredit),
  'Anthropic’s spend limit': meaning(
    'anthropic',
    json(429, {
      type: 'error',
      error: {
        type: 'rate_limit_error',
        message: 'no',
        details: { error_code: 'enforced_spend_limit_reached' },
      },
    }),
  ),
  'OpenAI’s request is too large': meaning('openai', tooLarge),
  'OpenAI’s 409': meaning('openai', json(409, { error: { message: 'lock timeout' } })),
  'OpenAI’s 409, through ai': meaning('ai', json(409, { error: { message: 'lock timeout' } })),
  'GitHub’s secondary 403': meaning('octokit', secondary(403)),
  'GitHub’s secondary 429': meaning('octokit', secondary(429)),
  'Google’s 403': meaning(
    'gaxios',
    json(403, {
      error: {
        code: 403,
        message: 'User Rate Limit Exceeded',
        errors: [{ reason: 'userRateLimitExceeded' }],
      },
    }),
  ),
  'Gemini’s RetryInfo': meaning(
    'genai',
    json(429, {
      error: { code: 429, message: 'quota', status: 'RESOURCE_EXHAUSTED', details: [retryInfo] },
    }),
  ),
  'Slack’s rate limit': meaning('slack', json(429, {}, { 'retry-after': '7' })),
  'Slack’s unknown channel': meaning('slack', json(200, { ok: false, error: 'channel_not_found' })),
  'Anthropic is overloaded inside a stream': meaning('anthropicStream', (response) =>
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end(
        'event: error\ndata: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}\n\n',
      ),
  ),
  'DynamoDB’s transaction conflict': meaning('dynamodb', cancelled('None', 'TransactionConflict')),
  'DynamoDB’s throttled transaction': meaning('dynamodb', cancelled('ThrottlingError', 'None')),
  'DynamoDB’s failed condition beside a conflict': meaning(
    'dynamodb',
    cancelled('TransactionConflict', 'ConditionalCheckFailed'),
  ),
  'AWS’s clock skew': meaning(
    'dynamodb',
    dynamo(
      'InvalidSignatureException',
      { message: 'Signature expired' },
      { date: new Date(Date.now() + 3_600_000).toUTCString() },
    ),
  ),
  'AWS’s own hint': meaning(
    'dynamodb',
    dynamo('ThrottlingException', {}, { 'x-amz-retry-after': '250' }),
  ),

  'a 404 from Effect’s tryPromise': meaning('effectTry', json(404, {})),
  'a 404 from Effect’s promise': meaning('effect', json(404, {})),
  async 'a 303 to a closed port, or to a 429, is no proof'() {
    const proofs = [];
    for (const location of [`http://127.0.0.1:${await freePort()}/`, '/limited']) {
      const { url } = await serve((request, response) =>
        response.writeHead(request.url === '/limited' ? 429 : 303, { location }).end(),
      );
      const names = ['got', 'ky', 'gaxios', 'octokit', 'superagent', 'ofetch'];
      for (const name of location === '/limited'
        ? names
        : [...names, 'node-fetch', 'openai', 'ai']) {
        const error = await SDKS[name](url, {}).catch((error) => error);
        if (httpErrors(error).notApplied) proofs.push(`${name} ${location}`);
      }
    }
    return proofs;
  },

  'a refund whose lost reply the SDK follows with a 429': refund(
    inTurn(
      (response) => response.destroy(),
      json(429, { error: { code: 'rate_limit' } }),
      json(200, {}),
    ),
    { maxNetworkRetries: 0 },
  ),
  'a refund that meets a 504': refund((response) => response.writeHead(504).end('<html>')),
  'a refund that meets a 500': refund(
    json(500, { error: { type: 'api_error' } }, { 'stripe-should-retry': 'true' }),
  ),
  'a refund whose 200 is cut off': refund((response) =>
    response
      .writeHead(200, { 'content-length': 99 })
      .write('{"id', () => setTimeout(() => response.destroy(), 20)),
  ),
  'a refund whose key is still in use': refund(
    json(409, { error: { code: 'idempotency_key_in_use' } }),
  ),
  'a refund that meets a 429': refund(json(429, { error: { code: 'rate_limit' } })),
  'a refund that cannot connect': refund(undefined, { maxNetworkRetries: 0 }),
  'a refund that cannot connect after the SDK’s own retry': refund(undefined, {
    maxNetworkRetries: 1,
  }),
});
