// Real clients and servers: no write is applied twice, and no failure is misread.
import { seenBy } from './support/seen-by';

const notResent = { calls: 1, keys: 1, opened: true };

const EXPECTED = {
  'nest-cases.mjs': {
    'a POST that is answered 408 while its handler runs on': { status: 408, orders: 1 },
    'a guard below @retrying': 403,
    '@retrying inside applyDecorators': 'retried',
    'a route below @retrying': 'hello',
  },
  'sdk-quirks.mjs': {
    'OpenAI is out of credit': 'permanent',
    'OpenAI is out of credit, through ai': 'permanent',
    'OpenAI is out of credit, through got': 'permanent',
    'Anthropic’s spend limit': 'permanent',
    'OpenAI’s request is too large': 'permanent',
    'OpenAI’s 409': 'conflict',
    'OpenAI’s 409, through ai': 'conflict',
    'GitHub’s secondary 403': 'throttled 60000',
    'GitHub’s secondary 429': 'throttled 60000',
    'Google’s 403': 'throttled',
    'Gemini’s RetryInfo': 'throttled 34400',
    'Slack’s rate limit': 'throttled 7000',
    'Slack’s unknown channel': 'permanent',
    'Anthropic is overloaded inside a stream': 'throttled',
    'DynamoDB’s transaction conflict': 'conflict',
    'DynamoDB’s throttled transaction': 'throttled',
    'DynamoDB’s failed condition beside a conflict': 'permanent',
    'AWS’s clock skew': 'transient',
    'AWS’s own hint': 'throttled 250',
    'a 404 from Effect’s tryPromise': 'permanent',
    'a 404 from Effect’s promise': 'permanent',
    'a 303 to a closed port, or to a 429, is no proof': [],
    'a refund whose lost reply the SDK follows with a 429': notResent,
    'a refund that meets a 504': notResent,
    'a refund that meets a 500': notResent,
    'a refund whose 200 is cut off': notResent,
    'a refund whose key is still in use': { ...notResent, opened: false },
    'a refund that meets a 429': notResent,
    'a refund that cannot connect': { calls: 2, keys: 0, opened: true },
    'a refund that cannot connect after the SDK’s own retry': { ...notResent, keys: 0 },
  },
  'grpc-quirks.mjs': {
    'a reply that cannot be parsed': ['permanent', 1],
    'a request over the send limit': ['permanent', 0],
    'a request that decompresses to too much': ['permanent', 0],
    'a write past its deadline, at most once': ['timeout', 1],
    'Connect: INVALID_ARGUMENT': ['permanent', 1],
    'Connect: RESOURCE_EXHAUSTED': ['throttled', 4],
    'Connect: a lost reply, at most once': ['transient', 1],
    'Connect: a refused connection, at most once': 4,
    'a handler that writes and passes on a refused connection, at most once': ['transient', 1],
    'the same, to Connect': ['transient', 1],
    'a refused connection, at most once': 4,
    'a reply that is too large for connect-go, at most once': ['permanent', 1],
    'the same in other words': ['throttled', 1],
    'refusals with a negative pushback': { attempts: [1, 0], breaker: 'open' },
  },
  'database-quirks.mjs': {
    'PgBouncer’s max_client_conn': 'throttled',
    'PgBouncer’s query_wait_timeout': 'timeout',
    'PostgreSQL’s missing file': 'permanent',
    'PostgreSQL’s temp_file_limit': 'permanent',
    'node-redis’s MULTI with a command of the wrong type': '1',
    'node-redis’s command timeout': 'timeout',
    'node-redis’s abort': 'cancelled',
    'ioredis’s MULTI without memory': 'transient',
    'ioredis’s INCR past commandTimeout, at most once': '1',
    'a script that writes and then says BUSY, through ioredis': '1',
    'a script that writes and then says BUSY, through node-redis': '1',
    'a MongoDB insert whose own retry ends in a refused connection': [1, true],
    'a job on node-redis whose postponement is cut': 'completed',
    'a job on node-redis whose postponement loses its reply': 'completed',
  },
  'partial-commits.mjs': {
    'a CALL behind a block comment': 1,
    'a CALL behind a line comment': 1,
    'a CALL with no space': 1,
    'a CALL in a comment that runs': 1,
    'a CALL through MariaDB’s connector': 1,
    'two statements in one string': 1,
    'the MySQL recipe, with a TRUNCATE after its UPDATE': 1,
    'an UPDATE behind a comment is still tried three times': 3,
    'a CALL through postgres': 1,
    'a CALL through pg': 1,
    'a CALL through Knex': 1,
    'a CALL through slonik': 1,
  },
  'readme-jobs.mjs': {
    'the fetch, through a 503, a 429 and a reset': { printed: [{ id: 7 }], requests: 4 },
    'the fetch, whose body is cut and then stalls': { printed: [{ id: 7 }], requests: 3 },
    'the fetch, of a user who is not there': { printed: ['threw HTTP 404'], requests: 1 },
    'the batch, through a 429, a 500 and a cut': { 'first text': 10, 'second text': 11 },
    'the batch, with a wrong key': { 'first text': 401, 'second text': 401 },
    'the write, behind PgBouncer': { printed: [], applied: 1 },
    'the write, whose first connection is refused': { printed: [], applied: 1 },
    'the write, whose reply is lost': {
      printed: ['threw Connection terminated unexpectedly'],
      applied: 1,
    },
  },
  'service-recipes.mjs': {
    'a chain: impatient callers leave the breaker closed, and an outage opens it': {
      impatient: [503],
      patient: 200,
      whileOpen: [503, 0],
    },
    'a configuration file: a change is applied, and a bad one is not': {
      retries: 2,
      rate: 500,
      failures: 1,
      hasBudget: true,
      logged: [expect.stringMatching(/rate: .*-1/)],
    },
    'the last good value: each key has its own, and a key with none gets the error': [
      { name: 'a' },
      { name: 'b' },
      'down',
    ],
    'a token that has expired is refreshed once': { refreshes: 1, ends: [200] },
    'a persistent 401 is refreshed once': { refreshes: 1, ends: [401] },
    'a revoked token gives a useful error': {
      refreshes: 1,
      ends: ['Could not refresh the access token: revoked'],
    },
  },
  // Unless it is plainly something else, the number of times that each is applied.
  'recipes.mjs': {
    'an LLM call': 1,
    'an LLM upload of a stream that was made outside': 1,
    'an S3 upload': 1,
    'a DynamoDB transaction': 1,
    'a Stripe refund': 1,
    'a Stripe refund is retried through a lost reply, a 429 and a 503': { requests: 4, keys: 1 },
    'the same on stripe 17': { requests: 4, keys: 1 },
    'the same on stripe 19': { requests: 4, keys: 1 },
    'a transaction whose COMMIT is cut off': 1,
    'a transaction whose COMMIT outlasts query_timeout': 1,
    'a Redis INCR': 1,
    'an INCR on a cluster': 1,
    'an INCR through a sentinel': 1,
    'a MySQL transaction whose COMMIT is cut off': 1,
    'a gRPC call': 1,
    'a gRPC call that its own server refuses twice': 1,
    'the first example of the quotas, through a 503 and a 429': 200,
    'an interactive LLM call': 1,
    'a streamed answer': 1,
    'a call down a chain': 1,
    'a serverless call': 1,
    'a batch': 1,
    'a partial batch': 1,
    'a token refresh': 1,
    'a logged charge': 1,
    'a failover': 1,
    'a workflow’s charge': 1,
  },
};

describe.each(Object.entries(EXPECTED))('%s', (script, expected) => {
  let seen;
  beforeAll(async () => (seen = await seenBy(script)));

  test.each(Object.keys(expected))('%s', (name) => {
    expect(seen[name]).toEqual(expected[name]);
  });
});

test.each(['pg', 'ioredis', 'grpc-js', 'openai'])(
  'through a proxy that loses replies, cuts and delays, none of 1,000 writes by %s is applied twice',
  async (client) => {
    const seen = await seenBy('chaos.mjs', client);
    expect(seen).toMatchObject({ appliedTwice: 0, succeededUnapplied: 0, refusedForGood: 0 });
    expect(seen.succeeded).toBeGreaterThan(700);
    expect(seen.succeededAfterRefusal).toBeGreaterThan(10);
    expect(seen.repliesLost).toBeGreaterThan(3);
  },
);

test('what a real framework throws to redirect, or to answer 404, is no failure', async () => {
  const seen = Object.entries(await seenBy('frameworks.mjs'));
  const passedOn = ['1 control-flow', '1 control-flow', 'closed'];
  expect(seen).toHaveLength(12);
  expect(seen).toEqual(seen.map(([name]) => [name, passedOn]));
});
