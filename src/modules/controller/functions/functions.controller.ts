import { Get, Query, StreamableFile } from '@nestjs/common';
import { FunctionResource } from '../../../api/resources/function.js';
import type { ResourceId } from '../../../api/resources/identity.js';
import { Requires } from '../../platform/auth/access.guard.js';
import { Id } from '../../platform/http/resource-id.js';
import { CrudController } from '../crud/crud-controller.js';
import { VersionQuery } from '../crud/queries.js';
import { WithHeaders } from '../http/with-headers.js';
import { Documented, EXAMPLE_FUNCTION } from '../openapi/operation.js';
import { FunctionBodyArgument } from './function-body.js';
import { FunctionsService } from './functions.service.js';
import { DeleteQuery, FunctionQuery, RollbackQuery, WriteQuery } from './queries.js';

export class FunctionsController extends CrudController({
  kind: 'function',
  type: FunctionResource,
  service: FunctionsService,
  examples: {
    create: {
      metadata: { name: EXAMPLE_FUNCTION },
      environment: { name: 'node' },
      source: "module.exports = async ({ request }) => `Hello, ${request.params.who ?? 'world'}!`;",
    },
    patch: { timeoutSeconds: 10 },
  },
  queries: { get: FunctionQuery, write: WriteQuery, rollback: RollbackQuery, delete: DeleteQuery },
  body: FunctionBodyArgument,
}) {
  @Get(':name/code')
  @Requires('function:read-code')
  @Documented({
    id: 'getFunctionCode',
    summary: 'Download the code as it was uploaded',
    name: EXAMPLE_FUNCTION,
    answer: {
      description: 'A file, zip or tar.gz.',
      content: { 'application/octet-stream': { schema: { type: 'string', format: 'binary' } } },
    },
    errors: ['not_found'],
  })
  async code(@Id('function') id: ResourceId, @Query() query: VersionQuery): Promise<WithHeaders<StreamableFile>> {
    const { content, uid, filename, size } = await this.service.openCode(id, query);
    return new WithHeaders(new StreamableFile(content, { length: size, disposition: attachment(filename) }), {
      etag: `"${uid}"`,
    });
  }
}

function attachment(filename: string): string {
  const encoded = Buffer.from(filename).toString('hex').replace(/../g, '%$&');
  return `attachment; ${/^[-\w.]+$/.test(filename) ? `filename="${filename}"` : `filename*=UTF-8''${encoded}`}`;
}
