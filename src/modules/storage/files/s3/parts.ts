/**
 * Cuts content into parts of one size, with a shorter last one that may be empty.
 * They share one buffer, so each is valid only until the next is asked for.
 */
export async function* inParts(content: AsyncIterable<Uint8Array>, size: number): AsyncGenerator<Buffer> {
  // Memory that is never written to costs nothing, so small content stays cheap.
  const part = Buffer.allocUnsafeSlow(size);
  let filled = 0;
  for await (let chunk of content) {
    while (filled + chunk.length >= size) {
      part.set(chunk.subarray(0, size - filled), filled);
      chunk = chunk.subarray(size - filled);
      filled = 0;
      yield part;
    }
    part.set(chunk, filled);
    filled += chunk.length;
  }
  yield part.subarray(0, filled);
}
