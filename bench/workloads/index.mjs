import { batches } from './batches.mjs';
import { core } from './core.mjs';
import { guards } from './guards.mjs';
import { http } from './http.mjs';
import { interfaces } from './interfaces.mjs';
import { operating } from './operating.mjs';
import { sharing } from './sharing.mjs';

export const workloads = [
  ...core,
  ...http,
  ...interfaces,
  ...operating,
  ...guards,
  ...batches,
  ...sharing,
];
