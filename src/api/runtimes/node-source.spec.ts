import { expect, test } from '@jest/globals';
import { exportsHandler, kindOfFunction, listensOnPort } from './node-source.js';

test.each([
  ['factory', 'function build(opts = {}) { const app = Fastify(opts); app.get("/", () => 1); return app }'],
  ['factory', 'async ({ db }) => {\r\n const api = (0, express_1.default)();\r\n return api\r\n}'],
  ['factory', "() => { const a = require('express')(); return a; }"],
  ['factory', '() => new import_hono.Hono().get("/", (c) => c.text("a"))'],
  ['factory', '() => createApp(settings)'],
  ['factory', 'function () { const app = base(); app.use(cors()); return app.listen(3000); }'],
  ['starter', 'async function bootstrap() { const app = await NestFactory.create(A); await app.listen(3000); }'],
  ['handler', 'async function (context) { const app = Fastify(); return app; }'],
  ['handler', '({ request }) => request.query'],
  ['handler', 'call => call.request.query'],
  ['handler', '() => ({ status: 200 })'],
  ['maybeHandler', 'async () => { const app = await db.apps.findOne(); return app; }'],
  ['maybeHandler', 'async () => { const app = Fastify(); return app.inject("/"); }'],
  ['maybeHandler', '() => { const s = http.createServer().listen(0); return probe(s); }'],
  ['other', 'function slug(text) { return text; }'],
  ['listener', '(req, res) => res.end()'],
  ['other', 'async (ctx, next) => next()'],
  ['other', 'class App {}'],
])('this is a %s: %s', (kind, text) => expect(kindOfFunction(text)).toBe(kind));

test.each([
  [true, 'module.exports = async () => "hello";\nif (require.main === module) local.listen(3000);'],
  [true, 'async function run(ctx) {}\nmodule.exports = { run };'],
  [true, 'const greet = ({ request }) => 1;\nexport { greet as default };\nexport function onShutdown() {}'],
  [true, 'export const handler = serverless(app);\napp.listen(3000);'],
  [true, 'export default { async fetch(request) {} };'],
  [true, 'module.exports = withAuth(async ({ request }) => 1);'],
  [
    true,
    '__export(a_exports, {\n  default: () => a_default\n});\nmodule.exports = __toCommonJS(a_exports);\nvar a_default = () => 1;',
  ],
  [true, 'exports.run = void 0;\nconst run = async (context) => 1;\nexports.run = run;'],
  [false, 'const app = new Koa();\napp.use((ctx) => { ctx.body = ctx.request.url; });\nmodule.exports = app;'],
  [false, 'export function build() {\n  const app = Fastify();\n  return app;\n}'],
  [false, 'const app = express();\nmodule.exports = async () => { await connect(); return app; };'],
  [false, 'exports.version = () => 1;'],
  [false, 'function now() {}\nfunction add(a, b) {}\nmodule.exports = { now, add };'],
  [false, 'module.exports = async function (fastify, opts) {};'],
])('it is %s that this exports a handler: %s', (expected, source) => expect(exportsHandler(source)).toBe(expected));

test.each([
  ['await app.listen(process.env.PORT ?? 3000);', true],
  ['const port = Number(process.env.PORT) || 3000; app.listen({ port });', true],
  ['const { PORT = 3000 } = process.env; app.listen(PORT);', true],
  ['const PORT = process.env.PORT || 3000; app.listen(3000, () => console.log(PORT));', false],
  ['app.listen(config.port || process.env.PORT);', false],
])('%s listens on PORT: %s', (source, expected) => expect(listensOnPort(source)).toBe(expected));
