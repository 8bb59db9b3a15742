import { createHmac, randomUUID, timingSafeEqual } from 'node:crypto';
import { PlatformError } from '../errors.js';
import type { VersionRef } from './pool.js';

/** A ticket lets one instance or build fetch one version, or upload that version's build output. */
export interface Ticket extends VersionRef {
  /** The pool manager signs the first three, each for one use. A `grant` is the controller's answer to `run`. */
  purpose: 'run' | 'build' | 'upload' | 'grant';
  instance: string;
  /** A `run` ticket may name values of a secret to load in place of the stored ones. */
  trial?: string | undefined;
  /** A `run` ticket says how long the fetch and the load may take together. */
  loadMs?: number | undefined;
  /** The time is in milliseconds since the epoch. */
  expires: number;
  /** This lets the controller refuse a second use. */
  nonce: string;
}

/** The pool manager and the controller share the key, and neither a user nor a fetcher holds it. */
function signature(payload: string, key: string): string {
  return createHmac('sha256', `fission-ticket:${key}`).update(payload).digest('base64url');
}

export function signTicket(ticket: Omit<Ticket, 'nonce'>, key: string): string {
  const payload = Buffer.from(JSON.stringify({ ...ticket, nonce: randomUUID() })).toString('base64url');
  return `${payload}.${signature(payload, key)}`;
}

export function isSignedWith(text: string, key: string): boolean {
  const [payload = ''] = text.split('.');
  const given = Buffer.from(text.slice(payload.length + 1));
  const expected = Buffer.from(signature(payload, key));
  return given.length === expected.length && timingSafeEqual(given, expected);
}

export function verifyTicket(text: string, key: string, now = Date.now()): Ticket {
  if (!isSignedWith(text, key)) {
    throw new PlatformError('unauthorized', 'The ticket was not signed by this installation.');
  }
  const [payload = ''] = text.split('.');
  const ticket = JSON.parse(Buffer.from(payload, 'base64url').toString()) as Ticket;
  if (ticket.expires < now) throw new PlatformError('unauthorized', 'The ticket has expired.');
  return ticket;
}
