import { expect } from '@jest/globals';
import type { App } from '../app.js';
import { realPackages } from '../real-packages.js';

const INSTRUMENTATIONS = ['http', 'express', 'pino'].map((name) => `@opentelemetry/instrumentation-${name}`);

const TRACING = `
  const { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } = require('@opentelemetry/sdk-trace-base');
  const { registerInstrumentations } = require('@opentelemetry/instrumentation');
  const { AsyncLocalStorageContextManager } = require('@opentelemetry/context-async-hooks');
  require('@opentelemetry/api').context.setGlobalContextManager(new AsyncLocalStorageContextManager());
  const exporter = new InMemorySpanExporter();
  const tracerProvider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  exports.start = (...instrumentations) => registerInstrumentations({ tracerProvider, instrumentations });
  exports.inSpan = (work) => tracerProvider.getTracer('own').startActiveSpan('own', work);
  exports.spans = async () => {
    await tracerProvider.forceFlush();
    return exporter.getFinishedSpans().map((span) => span.instrumentationScope.name + ' ' + span.name).sort();
  };`;

export const hooks: App = {
  title: 'hooks in the loaders',
  packages: () =>
    realPackages(
      ...INSTRUMENTATIONS,
      ...['api', 'context-async-hooks', 'sdk-trace-base'].map((name) => `@opentelemetry/${name}`),
      'express',
      'pino',
      'pirates',
    ),
  cases: [
    {
      title: 'a require hook that rewrites code by a variable, to text of the same length',
      files: { 'stage.js': `module.exports = 'STAGE';`, 'secret.txt': `module.exports = 'SECRET';` },
      cjs: `const rewrite = (code) => code.replace(/STAGE|SECRET/, (name) => process.env[name]);
        const revert = require('pirates').addHook(rewrite, { exts: ['.js', '.txt'] });
        module.exports = [require('./stage.js'), require('./secret.txt')];
        revert();`,
      gives: ['later', 'hush-of-a-later-instance'],
      waits: true,
    },
    {
      title: 'an alias that a variable chooses',
      files: { 'first.js': 'module.exports = 1;', 'later.js': 'module.exports = 2;' },
      cjs: `const Module = require('node:module'), resolve = Module._resolveFilename;
        require('./first'); require('./later');
        Module._resolveFilename = (name, ...rest) => resolve(name === '@stage' ? './' + process.env.STAGE : name, ...rest);
        module.exports = require('@stage');
        Module._resolveFilename = resolve;`,
      gives: 2,
    },
    {
      title: "OpenTelemetry's instrumentation of CommonJS",
      alone: true,
      files: { 'tracing.cjs': TRACING },
      cjs: `const { start, spans } = require('./tracing.cjs');
        const stop = start(
          new (require('@opentelemetry/instrumentation-http').HttpInstrumentation)({ ignoreIncomingRequestHook: ({ url }) => url.includes('case=') }),
          new (require('@opentelemetry/instrumentation-express').ExpressInstrumentation)());
        const http = require('http'), { once } = require('node:events');
        const app = require('express')().get('/items/:id', (request, response) => response.end(request.params.id));
        module.exports = (async () => {
          const server = app.listen(0, '127.0.0.1');
          await once(server, 'listening');
          const [response] = await once(http.get('http://127.0.0.1:' + server.address().port + '/items/7'), 'response');
          await once(response.resume(), 'close');
          server.close();
          return spans().finally(stop);
        })();`,
      gives: ['express request handler', 'http GET', 'http GET /items/:id'].map(
        (span) => `@opentelemetry/instrumentation-${span}`,
      ),
    },
    {
      title: "OpenTelemetry's instrumentation of ES modules",
      alone: true,
      files: { 'logger.mjs': `import pino from 'pino'; export default pino;` },
      esm: `import { register } from 'node:module'; import { inSpan, start } from './tracing.cjs';
        import { PinoInstrumentation } from '@opentelemetry/instrumentation-pino';
        import { InstrumentationBase, InstrumentationNodeModuleDefinition } from '@opentelemetry/instrumentation';
        register('@opentelemetry/instrumentation/hook.mjs', import.meta.url);
        const patched = [];
        class Own extends InstrumentationBase {
          init() {
            return new InstrumentationNodeModuleDefinition('pino', ['*'], (exports) => {
              patched.push(exports[Symbol.toStringTag] ?? 'CommonJS');
              return exports;
            });
          }
        }
        start(new PinoInstrumentation(), new Own('own', '1', {}));
        const { default: pino } = await import('./logger.mjs');
        let line;
        inSpan(() => pino({}, { write: (text) => (line = JSON.parse(text)) }).info('hello'));
        export default { fields: Object.keys(line), patched };`,
      gives: { fields: expect.arrayContaining(['trace_id']), patched: expect.arrayContaining(['Module']) },
    },
  ],
};
