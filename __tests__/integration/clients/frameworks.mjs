// A write, and then what each framework throws to steer its answer.
import * as remix from '@remix-run/server-runtime';
import * as svelteKit from '@sveltejs/kit';
import * as tanStack from '@tanstack/router-core';
import next from 'next/navigation.js';
import * as reactRouter from 'react-router';
import { httpErrors } from '../../../dist/classifiers.mjs';
import { CircuitBreaker } from '../../../dist/index.mjs';
import { once, report } from './observe.mjs';

process.env.__NEXT_EXPERIMENTAL_AUTH_INTERRUPTS = 'true';

/** Some helpers throw, and the others return what is to be thrown. */
async function afterWrite(steer) {
  const breaker = new CircuitBreaker({ minimumCalls: 1 });
  const plain = once.withCircuitBreaker(breaker);
  const ends = [];
  for (const executor of [plain, plain.withClassifier(httpErrors)]) {
    const { attempts, stoppedBy } = await executor.executeSettled(() => {
      throw steer();
    });
    ends.push(`${attempts} ${stoppedBy}`);
  }
  return [...ends, breaker.state];
}

await report(
  {
    'Next.js’s redirect': () => next.redirect('/done'),
    'Next.js’s permanentRedirect': () => next.permanentRedirect('/done'),
    'Next.js’s notFound': () => next.notFound(),
    'Next.js’s forbidden': () => next.forbidden(),
    'React Router’s redirect': () => reactRouter.redirect('/done'),
    'React Router’s data': () => reactRouter.data('Not found', 404),
    'Remix’s redirect': () => remix.redirect('/done'),
    'Remix’s json': () => remix.json('Not found', { status: 404 }),
    'SvelteKit’s redirect': () => svelteKit.redirect(303, '/done'),
    'SvelteKit’s error': () => svelteKit.error(404, 'Not found'),
    'TanStack Router’s redirect': () => tanStack.redirect({ to: '/done' }),
    'TanStack Router’s notFound': () => tanStack.notFound(),
  },
  afterWrite,
);
