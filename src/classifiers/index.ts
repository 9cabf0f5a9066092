export { grpcErrors } from './grpc-errors';
export { httpErrors } from './http-errors';
export { mysqlErrors } from './mysql-errors';
export { postgresErrors } from './postgres-errors';
export { redisErrors } from './redis-errors';
