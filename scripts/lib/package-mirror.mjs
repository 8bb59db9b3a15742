// The local cluster has no link to the outside, so builds get the apps' packages from this process.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { filesUnder } from './checkout.mjs';
import { lockedPackages } from './installed-apps.mjs';

/** What npm, pip and Go ask for, by path: each archive, a page that links to them all, and each npm package's versions. */
function pagesFor(apps, url) {
  const files = apps.flatMap(({ downloads }) => filesUnder(downloads).map((file) => [file, downloads]));
  const pages = new Map(files.map(([file, folder]) => [`/-/${file}`, { body: readFileSync(path.join(folder, file)) }]));
  pages.set('/-/', { type: 'text/html', body: files.map(([file]) => `<a href="${file}">${file}</a>`).join('\n') });
  const locked = apps.filter(({ runtime }) => runtime === 'node').flatMap(lockedPackages);
  for (const { name } of locked) {
    const versions = locked
      .filter((other) => other.name === name)
      .map(({ version, integrity, file }) => [
        version,
        { name, version, dist: { integrity, tarball: `${url}/-/${file}` } },
      ]);
    pages.set(`/${name}`, {
      type: 'application/json',
      body: JSON.stringify({ name, versions: Object.fromEntries(versions) }),
    });
  }
  return pages;
}

/** Serves the downloads of installed apps, and gives the variables that send a build to it. */
export async function startPackageMirror(defer, apps, host, onRequest) {
  const server = createServer().listen(0, host);
  await once(server, 'listening');
  defer(() => server.close().closeAllConnections());
  const url = `http://${host}:${server.address().port}`;
  const pages = pagesFor(apps, url);
  server.on('request', (request, response) => {
    onRequest?.(request.url);
    const page = pages.get(decodeURIComponent(request.url));
    response.writeHead(page ? 200 : 404, { 'content-type': page?.type ?? 'application/octet-stream' }).end(page?.body);
  });
  return {
    npm_config_registry: url,
    PIP_NO_INDEX: '1',
    PIP_FIND_LINKS: `${url}/-/`,
    PIP_TRUSTED_HOST: host,
    GOPROXY: `${url}/-/go`,
    NO_PROXY: host,
    no_proxy: host,
  };
}
