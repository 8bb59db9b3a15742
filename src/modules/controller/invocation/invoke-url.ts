import { unescape } from 'node:querystring';
import type { ResourceId } from '../../../api/resources/identity.js';
import { oneNamespace, requestedNamespace } from '../../platform/http/requested-namespace.js';

export const INVOKE_URL = /^\/v1\/functions\/([a-z0-9-]{1,63})\/invoke(\/[^?]*)?(?:\?(.*))?$/;

/** The first `namespace` in the query is the platform's. The function gets the rest of the URL as it was sent. */
export function parseInvokeUrl(url: string): { id: ResourceId; rest: string } {
  const [, name = '', path = '', query] = INVOKE_URL.exec(url) ?? [];
  const parameters = query?.split('&') ?? [];
  const at = parameters.findIndex((parameter) => parameter.startsWith('namespace='));
  const [own] = at < 0 ? [] : parameters.splice(at, 1);
  const namespace = oneNamespace(requestedNamespace({ namespace: own && unescape(own.slice('namespace='.length)) }));
  return { id: { namespace, name }, rest: parameters.length > 0 ? `${path}?${parameters.join('&')}` : path };
}
