import { withDefaultNamespace, withoutDefaultNamespace } from './format-1.js';

/** Turns records into the bytes that a key-value driver stores, and back. */
export abstract class Serializer {
  abstract serialize(record: unknown): Buffer;

  abstract deserialize(bytes: Buffer): unknown;
}

export class JsonSerializer extends Serializer {
  serialize(record: unknown): Buffer {
    return Buffer.from(JSON.stringify(withoutDefaultNamespace(record)));
  }

  deserialize(bytes: Buffer): unknown {
    return withDefaultNamespace(JSON.parse(bytes.toString()));
  }
}
