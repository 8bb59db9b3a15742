import { createHmac } from 'node:crypto';
import type { Config } from '../config/config.js';

const derive = (secret: string, purpose: string): string =>
  createHmac('sha256', secret).update(`fission-ts ${purpose}`).digest('base64url');

/** The roles show each other this. An installation without a token has none. */
export function roleTokenOf({ roleToken, token }: Pick<Config, 'roleToken' | 'token'>): string | undefined {
  return roleToken ?? (token === undefined ? undefined : derive(token, 'roles'));
}

/** Each thing that the roles sign has its own key, so that nothing signed can pass for something else. */
export const signingKey = (config: Pick<Config, 'roleToken' | 'token'>, purpose: string): string =>
  derive(roleTokenOf(config) ?? '', purpose);
