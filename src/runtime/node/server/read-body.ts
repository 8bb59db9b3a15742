import type { IncomingMessage } from 'node:http';

const EMPTY = Buffer.alloc(0);

export function hasBody({ headers }: IncomingMessage): boolean {
  return headers['transfer-encoding'] !== undefined || (headers['content-length'] ?? '0') !== '0';
}

/** Calls back with the whole body, and never for one that is cut off. The router bounds the body of a call. */
export function readBody(
  request: IncomingMessage,
  done: (body: Buffer) => void,
  limit?: { maxBytes: number; onExcess: () => void },
): void {
  if (!hasBody(request)) {
    done(EMPTY);
    return;
  }
  const chunks: Buffer[] = [];
  let size = 0;
  const finish = () => done(chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks.splice(0), size));
  request.on('end', finish).on('data', (chunk: Buffer) => {
    size += chunk.length;
    if (limit && size > limit.maxBytes) {
      request.off('end', finish);
      limit.onExcess();
    } else chunks.push(chunk);
  });
}
