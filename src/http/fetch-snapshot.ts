// fetch reads its arguments at once, so callers are free to change them afterwards, as a loop that
// reuses one `URL` or buffer does. A retry has to be sent from copies taken at the same moment.

/** Every enumerable property. A `Request` that serves as an init inherits all of its own. */
export function propertiesOf(source: RequestInit): RequestInit {
  if (Object.getPrototypeOf(source) === Object.prototype) return { ...source };
  const copy: Record<string, unknown> = {};
  for (const key in source) copy[key] = source[key as keyof RequestInit];
  return copy;
}

function copyHeaders(headers: HeadersInit): HeadersInit {
  if (!(Symbol.iterator in headers)) return { ...headers };
  return Array.from(headers as Iterable<[string, string]>, ([name, value]) => [name, value]);
}

function copyBody(body: BodyInit): BodyInit {
  if (ArrayBuffer.isView(body)) {
    return new Uint8Array(body.buffer, body.byteOffset, body.byteLength).slice();
  }
  // By tag, since `instanceof` is false across realms.
  switch ((body as { [Symbol.toStringTag]?: string })[Symbol.toStringTag]) {
    case 'ArrayBuffer':
      return (body as ArrayBuffer).slice(0);
    case 'URLSearchParams':
      return new URLSearchParams(body as URLSearchParams);
    case 'FormData': {
      const copy = new (body.constructor as typeof FormData)();
      for (const [name, value] of body as FormData) copy.append(name, value);
      return copy;
    }
    default:
      return body;
  }
}

export function snapshotInit(init: RequestInit): RequestInit {
  const copy = propertiesOf(init);
  if (copy.headers) copy.headers = copyHeaders(copy.headers);
  if (copy.body && typeof copy.body === 'object') copy.body = copyBody(copy.body);
  return copy;
}
