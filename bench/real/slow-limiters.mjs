// Real limiters at the rates that small services set. Each is given a `count` in so many `seconds`.
import 'reflect-metadata';
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Get, Module } from '@nestjs/common';
import { APP_GUARD, NestFactory } from '@nestjs/core';
import { ThrottlerGuard, ThrottlerModule } from '@nestjs/throttler';
import { freePort, untilPrinted } from '../../__tests__/integration/support/redis.mjs';

const LATENCY = 50;

/** uvicorn limits calls in flight, so its handler takes as long as makes that the rate. */
const IN_FLIGHT = 5;

async function startPython(name, debianPackage, count, seconds, latency) {
  const port = await freePort();
  const script = join(import.meta.dirname, 'python_limiters.py');
  const server = spawn('/usr/bin/python3', ['-B', script, name, port, count, seconds, latency]);
  await untilPrinted(server, 'running on', debianPackage);
  for (const output of [server.stdout, server.stderr]) output.resume();
  return { url: `http://127.0.0.1:${port}`, stop: () => server.kill() };
}

async function startNest({ count, seconds }) {
  class Answer {
    get() {
      return sleep(LATENCY, 'ok');
    }
  }
  class App {}
  Get(':key')(Answer.prototype, 'get', Object.getOwnPropertyDescriptor(Answer.prototype, 'get'));
  Controller()(Answer);
  const throttler = { limit: count, ttl: 1000 * seconds, getTracker: ({ url }) => url };
  Module({
    imports: [ThrottlerModule.forRoot([throttler])],
    controllers: [Answer],
    providers: [{ provide: APP_GUARD, useClass: ThrottlerGuard }],
  })(App);
  const app = await NestFactory.create(App, { logger: false, forceCloseConnections: true });
  await app.listen(0, '127.0.0.1');
  return { url: await app.getUrl(), stop: () => app.close() };
}

/** A limiter that gives each path a quota of its own, so that one server does for many runs. */
const windowed = (start) => ({
  start,
  isByPath: true,
  told: ({ count, seconds }, processes) => ({ minTime: (processes * 1000 * seconds) / count }),
  idealOf({ count, seconds }, calls, isInTurn) {
    const windows = Math.ceil(calls / count) - 1;
    return 1000 * seconds * windows + LATENCY * (isInTurn ? calls - windows * count : 1);
  },
});

const python = (name, debianPackage) =>
  windowed(({ count, seconds }) => startPython(name, debianPackage, count, seconds, LATENCY));

const latencyFor = ({ count, seconds }) => (IN_FLIGHT * 1000 * seconds) / count;

export const SLOW_LIMITERS = {
  'Flask-Limiter': python('flask', 'python3-flask-limiter'),
  'Django REST framework': python('django', 'python3-djangorestframework'),
  '@nestjs/throttler': windowed(startNest),
  uvicorn: {
    start: (limit) => startPython('uvicorn', 'python3-uvicorn', IN_FLIGHT, 1, latencyFor(limit)),
    told: (_, processes) => ({ maxConcurrent: Math.floor(IN_FLIGHT / processes) }),
    idealOf: (limit, calls, isInTurn) =>
      latencyFor(limit) * (isInTurn ? calls : Math.ceil(calls / IN_FLIGHT)),
    // One caller never meets this limit, and would only take long.
    mostInTurn: 12,
  },
};
