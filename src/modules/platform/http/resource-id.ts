import { createParamDecorator, type ExecutionContext } from '@nestjs/common';
import { PlatformError } from '../../../api/errors.js';
import type { ResourceId } from '../../../api/resources/identity.js';
import { type Kind, namespaceFor } from '../../../api/resources/kinds.js';
import { resourceName } from '../../../api/validation/names.js';
import { requestOf } from '../auth/access.guard.js';
import { oneNamespace, requestedNamespace } from './requested-namespace.js';

/** Gives a handler the resource that the request names. A malformed name must not reach a key or another role's URL. */
export const Id: (kind: Kind) => ParameterDecorator = createParamDecorator(
  (kind: Kind, context: ExecutionContext): ResourceId => {
    const request = requestOf(context);
    const { name } = request.params as { name: string };
    const namespace = oneNamespace(namespaceFor(kind, requestedNamespace(request.query)));
    if (resourceName.problem(name) === undefined) return { namespace, name };
    throw new PlatformError('not_found', `Nothing is named ${JSON.stringify(name.slice(0, 80))}.`);
  },
);

/** Gives a handler the namespace that the request names, which may be `*`. */
export const InNamespace = createParamDecorator((_data: unknown, context: ExecutionContext): string =>
  requestedNamespace(requestOf(context).query),
);
