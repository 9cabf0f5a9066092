// The same against real servers is in integration/clients/partial-commits.mjs.
import { mysqlErrors, postgresErrors } from 'retry-executor/classifiers';
import { named } from '../support/operations';

const lockTimeout = (sql) => mysqlErrors(named('Error', { errno: 1205, sql }));
const deadlock = (fields) =>
  postgresErrors(named('error', { code: '40P01', severity: 'ERROR', ...fields }));

describe('in MySQL', () => {
  test.each([
    'UPDATE t SET n = n + 1',
    '/* app=web */ -- why\n# how\n insert into t values (1);',
    '(SELECT 1) UNION (SELECT 2) FOR UPDATE',
    `INSERT INTO \`a;b\` VALUES ('it\\'s; CALL p()', "; --")`,
    `INSERT INTO t VALUES ('a text; that the driver cut sh`,
    'COMMIT;',
  ])('%j is atomic', (sql) => {
    expect(lockTimeout(sql)).toEqual({ kind: 'conflict', notApplied: true });
  });

  test.each([
    '/* app=web */ CALL p()',
    '-- app=web\nCALL p()',
    'CALL`p`()',
    '/*!50000 CALL p() */',
    'TRUNCATE t',
    'ALTER TABLE t ADD n int',
    'LOCK TABLES t WRITE',
    'EXECUTE prepared',
    'BEGIN NOT ATOMIC CALL p() END',
    'SET STATEMENT max_statement_time = 1 FOR CALL p()',
    'UPDATE a SET n = 1; UPDATE b SET n = 1',
    'UPDATE a SET n = 1--1; UPDATE b SET n = 1',
  ])('%j may have committed', (sql) => {
    expect(lockTimeout(sql)).toEqual({ kind: 'conflict' });
  });
});

describe('in PostgreSQL', () => {
  test.each([
    { query: 'WITH a AS (SELECT 1) UPDATE t SET n = $1' },
    { query: `BEGIN; UPDATE t SET s = '\\'; UPDATE t SET s = E'\\'; CALL p()'; COMMIT;` },
    { query: 'SELECT $a$; CALL p() $a$' },
    { query: 'ALTER TABLE t ADD n int' },
    { query: 'UPDATE t SET n = 1', where: 'PL/pgSQL function on_update() line 3 at SQL statement' },
    { message: 'update "t" set "n" = n - 1 - deadlock detected' },
    { where: 'while updating tuple (0,1) in relation "t"' },
  ])('%j is atomic', (fields) => {
    expect(deadlock(fields)).toEqual({ kind: 'conflict', notApplied: true });
  });

  test.each([
    { query: '/* a /* b */ SELECT */ CALL p()' },
    { query: '--\nDO $$ BEGIN COMMIT; END $$' },
    { query: 'UPDATE a SET n = 1; COMMIT; UPDATE b SET n = 1' },
    { query: 'CREATE INDEX CONCURRENTLY ON t (n)' },
    { message: '/* app=web */ CALL p() - deadlock detected' },
    { where: 'SQL statement "LOCK t"\nPL/pgSQL function pay() line 2 at SQL statement' },
  ])('%j may have committed', (fields) => {
    expect(deadlock(fields)).toEqual({ kind: 'conflict' });
  });
});

test('a statement of many megabytes is read too', () => {
  const sql = `/* ${'why '.repeat(1e6)}*/ INSERT INTO t VALUES ('${'text; '.repeat(3e6)}')`;
  expect([lockTimeout(sql).notApplied, deadlock({ query: sql }).notApplied]).toEqual([true, true]);
});
