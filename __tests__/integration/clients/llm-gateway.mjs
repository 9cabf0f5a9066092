// The manual's gateway recipes, through the real SDKs, with a primary that fails in several ways.
import { createOpenAI } from '@ai-sdk/openai';
import { streamText } from 'ai';
import OpenAI from 'openai';
import { httpErrors } from '../../../dist/classifiers.mjs';
import { Executor, perKey, retryStream, Throttle } from '../../../dist/index.mjs';
import { serve } from '../../../examples/support/serve.mjs';

const event = (data) => `data: ${JSON.stringify(data)}\n\n`;
const delta = (fields, more) => event({ id: '1', choices: [{ index: 0, delta: fields, ...more }] });
const begin = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });
const ROLE = delta({ role: 'assistant', content: '' });

function healthy(response, name) {
  const usage = { prompt_tokens: 40, completion_tokens: 2, total_tokens: 42 };
  begin(response).write(
    ROLE + delta({ content: name }) + delta({ content: '!' }, { finish_reason: 'stop' }),
  );
  response.end(`${event({ id: '1', choices: [], usage })}data: [DONE]\n\n`);
}

const PRIMARIES = {
  healthy,
  'a 503': (response) => response.writeHead(503).end('{}'),
  'an error as the first event': (response) =>
    begin(response).end(
      event({ error: { message: 'The server had an error', type: 'server_error' } }),
    ),
  'a stall': (response) => begin(response).write(ROLE),
};

const SDKS = {
  async *openai(baseURL, { signal, reportCost }) {
    const chunks = await new OpenAI({
      baseURL,
      apiKey: 'dummy',
      maxRetries: 0,
    }).chat.completions.create(
      { model: 'm', messages: [], stream: true, stream_options: { include_usage: true } },
      { signal },
    );
    for await (const { choices, usage } of chunks) {
      if (usage) reportCost({ tokens: usage.total_tokens });
      if (choices[0]?.delta.content) yield choices[0].delta.content;
    }
  },
  async *ai(baseURL, { signal: abortSignal, reportCost }) {
    const model = createOpenAI({ baseURL, apiKey: 'dummy' }).chat('m');
    const { fullStream } = streamText({
      model,
      prompt: 'Hi',
      abortSignal,
      maxRetries: 0,
      onError() {},
    });
    for await (const part of fullStream) {
      if (part.type === 'error') throw part.error;
      if (part.type === 'finish') reportCost({ tokens: part.totalUsage.totalTokens });
      if (part.type === 'text-delta' && part.text) yield part.text;
    }
  },
};

async function answerWith(primary, sdk) {
  const server = await serve(({ url }, response) =>
    url.startsWith('/primary') ? primary(response, 'primary') : healthy(response, 'backup'),
  );
  const throttles = perKey(
    () => new Throttle({ limits: [{ rate: 1000, per: 60_000, unit: 'tokens' }] }),
  );
  const executor = new Executor()
    .withRetries(0)
    .withTimeout(1500)
    .withClassifier(httpErrors)
    .withThrottle(throttles);
  const open = (context) => sdk(`${server.url}/${context.key}`, context);
  let text = '';
  for await (const word of retryStream(
    executor,
    { open },
    { keys: ['primary', 'backup'], cost: { tokens: 500 } },
  )) {
    text += word;
  }
  server.close();
  const { quotas, running } = throttles.get(text.slice(0, -1)).snapshot();
  return [text, 1000 - quotas.tokens.remaining, running];
}

const seen = {};
for (const [name, primary] of Object.entries(PRIMARIES)) {
  seen[name] = await answerWith(primary, SDKS[process.argv[2]]);
}
console.log(JSON.stringify(seen));
