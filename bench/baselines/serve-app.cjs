// Serves the Node app in the working directory on node:http alone, and prints its port once it listens.
const { createServer } = require('node:http');
const path = require('node:path');
const { pathToFileURL } = require('node:url');

function sendJson(response, value) {
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify(value));
}

/** The benchmark sends only GET, so no body is passed on. */
function listenerFor(app) {
  return async (request, response) => {
    const url = new URL(request.url, 'http://localhost');
    if (!app.fetch) return sendJson(response, await app({ request: { query: Object.fromEntries(url.searchParams) } }));
    const reply = await app.fetch(new Request(url, { headers: request.headers }));
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
  };
}

async function main() {
  const manifest = require(path.resolve('package.json'));
  const entry = path.resolve(manifest.main);
  // A CommonJS app is spared the loader of ES modules, as it is when it runs by itself.
  const listener =
    manifest.type === 'module' ? listenerFor((await import(pathToFileURL(entry).href)).default) : require(entry);
  const server = createServer(listener);
  server.listen(Number(process.env.PORT ?? 0), process.env.HOST ?? '127.0.0.1', () =>
    console.log(server.address().port),
  );
}

main();
