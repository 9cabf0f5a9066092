import { core } from './core.mjs';
import { http } from './http.mjs';
import { interfaces } from './interfaces.mjs';
import { operating } from './operating.mjs';

export const workloads = [...core, ...http, ...interfaces, ...operating];
