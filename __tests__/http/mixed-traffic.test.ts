import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { CLIENTS } from '../support/clients';
import { seeded } from '../../examples/support/seeded.mjs';
import {
  deadUrl,
  drop,
  dropMidBody,
  endless,
  reply,
  reset,
  serveWith,
  until,
} from '../support/server';

const pick = (random, choices) => choices[Math.floor(random() * choices.length)];

test('2,000 mixed requests, 30% failing: no double write, no changed body, no held socket', async () => {
  const location = await deadUrl();
  const turnedAway = [reply(429), reply(429, { 'retry-after-ms': '2' })];
  const broken = [
    reset,
    drop,
    dropMidBody,
    reply(500),
    reply(502),
    endless(503),
    endless(504),
    reply(303, { location }),
  ];
  const traffic = new Map();

  const server = await serveWith((response, { url, body }) => {
    const request = traffic.get(url);
    request.bodies.push(body);
    const step =
      request.random() < 0.3 ? pick(request.random, [...turnedAway, ...broken]) : reply(200);
    if (!turnedAway.includes(step)) request.applied++;
    step(response);
  });

  const random = seeded(2000);
  const senders = CLIENTS.map(([, create]) => create());
  const bodyKinds = [
    (s) => s,
    (s) => Buffer.from(s),
    (s) => new Blob([s]),
    (s) => Readable.from([Buffer.from(s)]),
  ];
  const queue = Array.from({ length: 2000 }, (_, id) => {
    const method = pick(random, ['GET', 'PUT', 'DELETE', 'POST', 'POST', 'PATCH']);
    const keyed = random() < 0.3;
    const payload = method.startsWith('P') ? `${id};`.repeat(1 + (id % 20)) : '';
    const init = {
      method,
      headers: keyed ? { 'Idempotency-Key': `key-${id}` } : {},
      body: payload ? pick(random, bodyKinds)(payload) : undefined,
    };
    const unsafe = !keyed && (method === 'POST' || method === 'PATCH');
    traffic.set(`/${id}`, {
      payload,
      unsafe,
      bodies: [],
      applied: 0,
      random: seeded(random() * 2 ** 31),
    });
    const send = pick(random, senders);
    return () => send(`${server.url}/${id}`, init);
  });

  async function work() {
    for (let send; (send = queue.pop());) {
      // As any caller must, read or release the one response that is handed back.
      await send()
        .then(({ status, stream }) =>
          status < 503 ? text(stream) : stream.cancel ? stream.cancel() : stream.destroy(),
        )
        .catch(() => {});
    }
  }
  await Promise.all(Array.from({ length: 20 }, work));

  const all = [...traffic.values()];
  expect(all.filter(({ unsafe, applied }) => unsafe && applied > 1)).toEqual([]);
  expect(
    all.filter(({ payload, bodies }) => !bodies.length || bodies.some((body) => body !== payload)),
  ).toEqual([]);
  expect(all.filter(({ bodies }) => bodies.length > 1).length).toBeGreaterThan(250);
  expect(all.filter(({ unsafe, bodies }) => unsafe && bodies.length > 1).length).toBeGreaterThan(
    10,
  );
  await until(() => server.held() === 0);
}, 120_000);
