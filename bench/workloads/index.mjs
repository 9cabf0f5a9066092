import { core } from './core.mjs';
import { http } from './http.mjs';

export const workloads = [...core, ...http];
