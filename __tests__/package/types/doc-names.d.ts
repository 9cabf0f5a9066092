// What the snippets in the docs take for granted: the reader's own code.
declare const url: string;
declare const signal: AbortSignal;
declare const connection: { host: string; port: number };
declare function loadUser(id: string, signal?: AbortSignal): Promise<{ name: string }>;
declare function refreshToken(signal?: AbortSignal): Promise<string>;
declare function jobStatus(): Promise<'pending' | 'done'>;
declare function scan(afterId: number, signal: AbortSignal): AsyncIterable<{ id: number }>;
declare function charge(
  orderId: string,
  options: { signal: AbortSignal; idempotencyKey?: string },
): Promise<string>;
declare const apiKey: string;
declare const prompts: string[];
declare const model: string;
declare function ask(prompt: string, signal: AbortSignal): Promise<string>;
declare const providers: Record<'primary' | 'backup', { ask: typeof ask }>;
declare const orders: {
  place(
    request: { id: string },
    options: { deadline: number },
    callback: (error: Error | null, order?: object) => void,
  ): void;
};
declare function streamAnswer(
  prompt: string,
  signal: AbortSignal,
): Promise<AsyncIterable<{ type: 'text'; text: string } | { type: 'done' }>>;
declare const userIds: string[];
