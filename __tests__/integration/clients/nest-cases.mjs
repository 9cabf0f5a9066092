import 'reflect-metadata';
import { setTimeout as sleep } from 'node:timers/promises';
import * as nest from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { applyDecorators } from 'nestjs-common-11'; // which drops a returned descriptor
import { catchError, throwError, timeout } from 'rxjs';
import ts from 'typescript';
import { createRetryableFetch } from '../../../dist/http.mjs';
import { retrying } from '../../../dist/index.mjs';
import { once, report } from './observe.mjs';

const SOURCE = `
const deny = { canActivate: () => false };
const hurry = { intercept: (_, next) => next.handle().pipe(timeout(30), catchError(late)) };

@Controller()
class Shop {
  @Post('orders') @UseInterceptors(hurry)
  async order() { await sleep(100); orders.push(1); }

  @Get('guarded') @retrying(once) @UseGuards(deny)
  async guarded() { return 'secret'; }

  @retrying(once) @Get('echo/:word')
  async echo(@Param('word') word) { if (!this.failed) throw (this.failed = 'busy'); return word; }

  @applyDecorators(retrying(once), Get('composed'))
  async composed() { if (!this.tried) throw (this.tried = 'busy'); return 'retried'; }
}

@Module({ controllers: [Shop] })
class App {}`;

const orders = [];
const late = () => throwError(() => new nest.RequestTimeoutException());
const scope = {
  ...nest,
  applyDecorators,
  catchError,
  timeout,
  late,
  sleep,
  orders,
  retrying,
  once,
};
const compilerOptions = { target: 'ES2022', experimentalDecorators: true };
const { outputText } = ts.transpileModule(SOURCE, { compilerOptions });
const App = new Function('scope', `with (scope) { ${outputText}; return App; }`)(scope);

const app = await NestFactory.create(App, { logger: false });
await app.listen(0, '127.0.0.1');
const url = await app.getUrl();

await report({
  async 'a POST that is answered 408 while its handler runs on'() {
    const { status } = await createRetryableFetch({ retryDelay: 1 })(`${url}/orders`, {
      method: 'POST',
    });
    await sleep(300);
    return { status, orders: orders.length };
  },
  'a guard below @retrying': async () => (await fetch(`${url}/guarded`)).status,
  '@retrying inside applyDecorators': async () => (await fetch(`${url}/composed`)).text(),
  'a route below @retrying': async () => (await fetch(`${url}/echo/hello`)).text(),
});
