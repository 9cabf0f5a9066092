// A batch through each real SDK, against a server that enforces its limit and states it.
import { text } from 'node:stream/consumers';
import { createOpenAI } from '@ai-sdk/openai';
import Anthropic from '@anthropic-ai/sdk';
import { Octokit } from '@octokit/core';
import { generateText } from 'ai';
import OpenAI from 'openai';
import { httpErrors } from '../../../dist/classifiers.mjs';
import { Executor, Throttle } from '../../../dist/index.mjs';
import { serve } from '../../../examples/support/serve.mjs';
import { anthropic, gitHub, openAi, stating } from '../../simulation/dialects.mjs';
import { fixedWindow, tokenBucket } from '../../simulation/limiters.mjs';
import { createService } from '../../simulation/service.mjs';

const CALLS = 120;
const tokensOf = (index) => 500 + ((index * 7919) % 2000);
const messagesOf = (index) => [{ role: 'user', content: 'x'.repeat(tokensOf(index)) }];
const tokens = () => tokenBucket(30_000, 60_000, 'tokens');
const config = (baseURL) => ({ baseURL, apiKey: 'dummy', maxRetries: 0 });

const BODY = {
  choices: [{ index: 0, message: { role: 'assistant', content: 'hi' }, finish_reason: 'stop' }],
};

const CLIENTS = {
  openai: [
    stating(openAi, tokens()),
    (url, index) =>
      new OpenAI(config(url)).chat.completions
        .create({ model: 'm', messages: messagesOf(index) })
        .withResponse(),
  ],
  anthropic: [
    stating(anthropic(), tokens()),
    (url, index) =>
      new Anthropic(config(url)).messages
        .create({ model: 'm', max_tokens: 1, messages: messagesOf(index) })
        .withResponse(),
  ],
  ai: [
    stating(openAi, tokens()),
    (url, index) =>
      generateText({
        model: createOpenAI(config(url)).chat('m'),
        messages: messagesOf(index),
        maxRetries: 0,
      }),
  ],
  octokit: [
    stating(gitHub(), fixedWindow(50, 2000)),
    (baseUrl) => new Octokit({ baseUrl }).request('GET /'),
  ],
};

async function runBatch(limiter, send) {
  const service = createService({ limits: () => [limiter], latency: 30 });
  const server = await serve(async (request, response) => {
    const tokens = JSON.parse((await text(request)) || '{}').messages?.[0].content.length;
    const { status, headers } = await service.request({ tokens, firstLatency: 30 });
    const body = status === 200 ? BODY : { error: { message: 'Rate limit reached' } };
    response
      .writeHead(status, { ...headers, 'content-type': 'application/json' })
      .end(JSON.stringify(body));
  });
  const throttle = new Throttle();
  const executor = new Executor().withRetries(3).withClassifier(httpErrors).withThrottle(throttle);
  const call = (index) =>
    executor.executeSettled(() => send(server.url, index), { cost: { tokens: tokensOf(index) } });
  // How many calls start before any answer has stated the quota depends on the machine's speed.
  const first = await call(0);
  const rest = await Promise.all(Array.from({ length: CALLS - 1 }, (_, index) => call(index + 1)));
  const ends = [first, ...rest];
  server.close();
  const served = ends.filter(({ ok }) => ok).length;
  return {
    served,
    refused: service.requests - served,
    units: Object.keys(throttle.snapshot().quotas),
  };
}

console.log(JSON.stringify(await runBatch(...CLIENTS[process.argv[2]])));
