import { core } from './core.mjs';

export const workloads = [...core];
