import { createHmac } from 'node:crypto';
import type { Config } from '../config/config.js';
import { signingKey } from './role-keys.js';

type Keys = Pick<Config, 'roleToken' | 'token'>;

const sign = (config: Keys, purpose: string, instance: string): string =>
  createHmac('sha256', signingKey(config, purpose)).update(instance).digest('base64url');

/** An instance takes only calls that show this. It is derived, so that any pool manager knows it without storing it. */
export const instanceCredential = (config: Keys, instance: string): string => sign(config, 'instance', instance);

/** An instance shows this to call other functions. It names the instance, and a router looks up what that may call. */
export const callToken = (config: Keys, instance: string): string => `${instance}.${sign(config, 'call', instance)}`;

export const instanceOfCallToken = (token: string): string => token.slice(0, Math.max(0, token.lastIndexOf('.')));
