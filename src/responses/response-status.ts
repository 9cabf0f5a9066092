import { field } from '../errors/links';

function isFromAxios(value: object): boolean {
  return (
    'config' in value && ('headers' in value || 'data' in value) && !!field(value.config, 'headers')
  );
}

/**
 * The status of any client's response, and nothing for another value. A parsed body may have a status
 * and `headers` too, but not a client's other properties.
 */
export function statusOfResponse(value: unknown): number | undefined {
  if (typeof value !== 'object' || !value) return undefined;
  try {
    const { status, statusCode } = value as { status?: unknown; statusCode?: unknown };
    if (typeof status === 'number' && ('bodyUsed' in value || isFromAxios(value))) return status;
    // undici's, and Node's own, which got's is.
    return typeof statusCode === 'number' && 'trailers' in value ? statusCode : undefined;
  } catch {
    return undefined; // A result may be a proxy that throws for what it does not have.
  }
}
