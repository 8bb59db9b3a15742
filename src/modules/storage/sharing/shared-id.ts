import { randomUUID } from 'node:crypto';

const SHARED_ID = /^[0-9a-f]{64}-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** No id is used twice, so a deletion that arrives late cannot hit the same bytes once they are stored again. */
export const newSharedId = (sha256: string): string => `${sha256}-${randomUUID()}`;

export const isSharedId = (id: string): boolean => SHARED_ID.test(id);

export const digestOf = (id: string): string => id.slice(0, 64);
