import Koa from 'koa';
import { text } from 'node:stream/consumers';

const app = new Koa();
app.use(async (ctx) => {
  if (ctx.path === '/stock') ctx.body = { method: ctx.method, sent: await text(ctx.req) };
});

export default app;
