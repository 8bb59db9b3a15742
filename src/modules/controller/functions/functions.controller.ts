import { Get, Req, Res, StreamableFile } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { buffer } from 'node:stream/consumers';
import { FunctionResource } from '../../../api/resources/function.js';
import type { View, WriteResult } from '../../../api/resources/kinds.js';
import { viewOf } from '../../storage/layout.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';
import { Collection, CrudController } from '../crud/crud-controller.js';
import { type CrudDescription, UID } from '../crud/crud-operations.js';
import type { Written } from '../crud/write.js';
import { ApiName, flag, ifMatchOf, nameOf } from '../http/parameters.js';
import { Documented } from '../openapi/operation.js';
import { Cascade } from './cascade.js';
import { MAX_SETTINGS_BYTES, readFunction } from './code/read-function.js';
import { Uploads } from './code/uploads.js';
import { FunctionStore, type FunctionWriteOptions } from './function-store.js';
import { Steps } from './steps/steps.js';

const MAX_INLINE_CODE_BYTES = 1024 * 1024;

const VERIFY = flag('verify', 'Load the version in an instance before it becomes `ready`. Default: false.');
const PROMOTE = flag('promote', 'Make the version the live one once it is `ready`. Default: true.');
const BUILD = flag(
  'build',
  'False runs the code as uploaded. Default: true, or while the code is the same, the earlier choice.',
);
const CODE = flag('code', 'False leaves the code out.');
const CASCADE = flag(
  'cascade',
  "Delete the function's triggers and canaries too. A route with other backends loses only this one.",
);

export const FUNCTIONS: CrudDescription<'function'> = {
  kind: 'function',
  type: FunctionResource,
  nouns: ['function', 'functions'],
  examples: {
    create: {
      metadata: { name: 'greet' },
      environment: { name: 'node' },
      source: "module.exports = async ({ request }) => `Hello, ${request.params.who ?? 'world'}!`;",
    },
    patch: { timeoutSeconds: 10 },
  },
  parameters: { write: [VERIFY, PROMOTE, BUILD], rollback: [VERIFY, PROMOTE], delete: [CASCADE] },
  more: { get: [CODE.documented] },
};

export const ApiFunctionName = ApiName(FUNCTIONS.examples.create.metadata.name);

@Collection(FUNCTIONS)
export class FunctionsController extends CrudController(FUNCTIONS) {
  constructor(
    protected readonly store: FunctionStore,
    private readonly resources: ResourceStore,
    private readonly uploads: Uploads,
    private readonly cascade: Cascade,
    private readonly steps: Steps,
  ) {
    super();
  }

  @Get(':name/code')
  @Documented(
    {
      id: 'getFunctionCode',
      summary: 'Download the code as it was uploaded',
      answer: {
        description: 'A file, zip or tar.gz.',
        content: { 'application/octet-stream': { schema: { type: 'string', format: 'binary' } } },
      },
      errors: ['not_found'],
    },
    ApiFunctionName,
    UID.documented,
  )
  async code(@Req() request: FastifyRequest, @Res({ passthrough: true }) reply: FastifyReply): Promise<StreamableFile> {
    const { version } = await this.store.stored(nameOf(request), UID.read(request));
    const { metadata, size, filename = metadata.name } = version.resource;
    const content = await this.resources.readFile(version, 'source');
    reply.header('etag', `"${metadata.uid}"`);
    const encoded = Buffer.from(filename).toString('hex').replace(/../g, '%$&');
    const disposition = /^[-\w.]+$/.test(filename) ? `filename="${filename}"` : `filename*=UTF-8''${encoded}`;
    return new StreamableFile(content, { length: size, disposition: `attachment; ${disposition}` });
  }

  protected override async read(request: FastifyRequest): Promise<View<'function'>> {
    const withCode = CODE.read(request) ?? true;
    const stored = await this.store.stored(nameOf(request), UID.read(request));
    const view = viewOf('function', stored);
    await this.steps.inForce(view.metadata.name);
    if (!withCode || view.size > MAX_INLINE_CODE_BYTES) return view;
    const code = await buffer(await this.resources.readFile(stored.version, 'source'));
    return { ...view, code: code.toString('base64') };
  }

  protected override async history(name: string): Promise<View<'function'>[]> {
    const versions = await super.history(name);
    await this.steps.inForce(name);
    return versions;
  }

  protected override remove(request: FastifyRequest): Promise<number> {
    return CASCADE.read(request) ? this.cascade.delete(nameOf(request), ifMatchOf(request)) : super.remove(request);
  }

  protected override optionsOf(request: FastifyRequest): FunctionWriteOptions {
    return {
      ...super.optionsOf(request),
      verify: VERIFY.read(request),
      promote: PROMOTE.read(request),
      build: BUILD.read(request),
    };
  }

  protected override async write(
    request: FastifyRequest,
    reply: FastifyReply,
    store: (body: unknown, options: FunctionWriteOptions) => Promise<Written>,
  ): Promise<WriteResult> {
    const options = this.optionsOf(request);
    // What is certain to be too large is refused unread.
    if (request.isMultipart())
      this.uploads.checkSize(Number(request.headers['content-length'] ?? 0) - 2 * MAX_SETTINGS_BYTES);
    const written = await this.uploads.during(async (receive) => {
      const { body, upload } = await readFunction(request, receive);
      return store(body, { ...options, upload });
    });
    return this.answer(reply, written);
  }
}
