// Routers tell each other what they have counted against rate limits, on their streams to the pool manager.

/** A limit is named by its route's id and by what it counts. A key is one address or subject within it. */
export type CountsMessage = { type: 'counts'; counts: [limit: string, key: string, calls: number][] };

/** A router answers `wanted` with these. `slots` alternates an age in milliseconds and a number of calls. */
export type WindowsMessage = { type: 'windows'; limit: string; windows: [key: string, slots: number[]][] };

/** A router that has just connected, or learned of these limits, asks one other router for their windows. */
export type WantedMessage = { type: 'wanted'; limits: string[] };

/** The pool manager passes these on unread. It knows them by their start, so `type` comes first. */
export type RelayedMessage = CountsMessage | WindowsMessage | WantedMessage;

export type RelayMessage =
  | RelayedMessage
  /** A router relays nothing before it has had this, since a pool manager that does not send it would drop the router. */
  | { type: 'routers'; count: number }
  /** The router's oldest unconfirmed `counts` have been passed on, and it has been sent all that came before them. */
  | { type: 'confirmed' };

const TYPES: readonly string[] = ['counts', 'windows', 'routers', 'wanted', 'confirmed'];

export const isRelayMessage = (message: { type: string }): message is RelayMessage => TYPES.includes(message.type);
