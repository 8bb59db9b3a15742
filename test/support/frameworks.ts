import { build } from 'esbuild';
import { root } from '../../scripts/lib/checkout.mjs';

/** An app with its packages in one file, so that it needs no build and no network. */
export async function bundleApp(contents: string, format: 'cjs' | 'esm'): Promise<string> {
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: root },
    bundle: true,
    platform: 'node',
    format,
    write: false,
    logLevel: 'silent',
  });
  return outputFiles[0].text;
}

export const HONO_APP = `
import { Hono } from 'hono';
import { setCookie } from 'hono/cookie';
const app = new Hono();
app.get('/items/:id', (c) => c.json({ id: c.req.param('id'), tags: c.req.queries('tag') }));
app.post('/items', async (c) => {
  setCookie(c, 'a', '1');
  setCookie(c, 'b', '2');
  return c.json(await c.req.json(), 201);
});
export default app;`;

/** As tutorials write it: it exports nothing, and listens. */
export const EXPRESS_APP = `
const express = require('express');
const app = express();
app.use(express.json());
app.get('/items/:id', (req, res) => res.json({ id: req.params.id, tags: req.query.tag }));
app.post('/items', (req, res) => res.status(201).cookie('a', '1').cookie('b', '2').json(req.body));
app.get('/imitate', (req, res) => res.status(503).set('X-Fission-Refused', 'busy').send('own'));
const server = app.listen(3000, () => console.log('Listening on', server.address().port));
process.on('SIGTERM', () => server.close(() => { console.log('closed'); process.exit(0); }));`;
