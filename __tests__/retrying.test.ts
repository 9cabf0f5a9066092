import { retrying } from 'retry-executor';
import { Workflow } from 'retry-executor/workflow';
import ts from 'typescript';
import { quick } from './support/operations';

describe.each([false, true])('with experimentalDecorators: %p', (experimentalDecorators) => {
  function classWith(members) {
    const compilerOptions = { target: 'ES2022', experimentalDecorators };
    const { outputText } = ts.transpileModule(`class Subject { ${members} }`, { compilerOptions });
    return new Function('retrying', 'executor', `${outputText}; return Subject;`)(
      retrying,
      quick(),
    );
  }

  test('a method retries, and keeps its this, its parameters and its name', async () => {
    const Subject = classWith(`
      failures = 2;
      @retrying(executor) async add(a, b) { if (this.failures--) throw 'busy'; return a + b; }
      @retrying(executor) static async make() { return new this(); }`);
    const subject = await Subject.make();
    expect([await subject.add(1, 2), subject.failures, subject.add.name]).toEqual([3, -1, 'add']);
  });

  test.each(['size = 1;', 'get size() { return 1; }'])('%s is refused', (member) => {
    expect(() => classWith(`@retrying(executor) ${member}`)).toThrow(
      'retrying: expected a method, got "size"',
    );
  });
});

test('wrap keeps the name too, and retrying needs an executor', () => {
  expect(quick().wrap(function loadUser() {}).name).toBe('loadUser');
  expect(() => retrying({})).toThrow('retrying: expected an Executor, got {}');
});

test('a decorated method keeps its own properties and its length', () => {
  const method = Object.assign(async (a, b) => a + b, { route: '/add', [Symbol.for('guard')]: 1 });
  const { value } = retrying(quick())({}, 'add', { value: method });
  expect([value === method, value.route, value[Symbol.for('guard')], value.length]).toEqual([
    false,
    '/add',
    1,
    2,
  ]);
});

test.each([[async function* () {}], [function* () {}]])(
  'a generator is refused, since no retry could reach its work (%#)',
  (generator) => {
    expect(() => quick().wrap(generator)).toThrow(/wrap: .*retryStream/);
    expect(() => retrying(quick())({}, 'scan', { value: generator })).toThrow(
      /retrying: .*retryStream/,
    );
    expect(() => new Workflow({ steps: [{ name: 'a', run: generator }] })).toThrow(
      /run: .*retryStream/,
    );
  },
);
