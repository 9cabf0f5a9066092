// Real ORMs and drivers, against PostgreSQL and MariaDB.
import { seenBy } from './support/seen-by';

const ORMS = ['prisma', 'prisma-raw', 'sequelize', 'knex', 'typeorm', 'drizzle', 'kysely'];

const CELLS = [
  ['a duplicate key is permanent', 'duplicate', { kind: 'permanent' }],
  [
    '200 contending transactions all commit, exactly once',
    'contention',
    { failures: [], counted: 200, appliedOnce: 200, contended: true, breaker: 'closed' },
  ],
  [
    '200 transactions that lose a reply commit at most once',
    'lostReplies',
    { lost: 200, committed: 150, twice: 0 },
  ],
  ['a row’s own text forges no proof', 'forgeries', [1, 1, 1, 1]],
  ['a lost connection is transient, whatever the table is called', 'lostConnection', 'transient'],
  ['the function’s own errors leave the breaker closed', 'ownErrors', 'closed'],
  ['a write is retried while connections are refused', 'refusedForAWhile', [true, 1]],
];

describe.each([
  ['postgresql', ORMS],
  ['mysql', [...ORMS, 'sequelize-mariadb', 'mysql2', 'mariadb']],
])('%s', (database, names) => {
  let seen;
  beforeAll(async () => (seen = await seenBy('orm-cells.mjs', database, ...names)), 280_000);

  describe.each(names)('%s', (name) => {
    test.each(CELLS)('%s', (_, cell, expected) => {
      expect(seen[name][cell] ?? seen[name]).toEqual(expected);
    });
  });
});
