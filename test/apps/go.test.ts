import { expect, jest, test } from '@jest/globals';
import { appendFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { logLine } from '../support/instances.js';
import { describeWith } from '../support/needs.js';
import { APP_TIMEOUT_MS, useApps } from './support.js';

jest.setTimeout(APP_TIMEOUT_MS);
const { platform, project } = useApps();

const handler = (name: string, pack = 'main', more = '') => `package ${pack}

import "net/http"

func ${name}(w http.ResponseWriter, r *http.Request) { w.Write([]byte("${name} " + r.URL.Path)) }
${more}`;
const program = (word: string) => `package main

import ("net/http"; "os")

func main() {
	http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Write([]byte("${word} " + os.Args[len(os.Args)-1]))
	}))
}`;
const MODULE = 'module example.com/shop\n\ngo 1.22\n';

describeWith('go', 'Go', () => {
  test('the example serves with its dependency and its template, and a broken change leaves it serving', async () => {
    const app = project('go');
    expect(await app.deploy()).toContain('Building the program of example.com/links/cmd/server');
    const check = async () => {
      expect((await app.call('/')).text).toContain(`<code>/${app.name}/</code>`);
      const made = await app.call('/', { json: { url: 'https://example.com/a' } });
      expect(made.status).toBe(201);
      expect((await app.call(`/${made.json.code}`)).headers.location).toBe('https://example.com/a');
    };
    await app.checkWarmAndCold(check);
    await logLine(platform, app.name, /stopping$/);

    writeFileSync(path.join(app.folder, 'go.sum'), '');
    expect(await app.tryDeploy()).toMatchObject({ code: 6, stderr: expect.stringContaining('missing go.sum entry') });
    await check();
  });

  test("Fission's single file with a Handler serves, and a mistake in it is shown with its line", async () => {
    const app = project(
      { 'hello.go': `\ufeff${handler('Handler', 'main', 'func main() { // unused\n}')}`.replaceAll('\n', '\r\n') },
      'hello.go',
    );
    await app.deploy();
    await app.checkWarmAndCold(async () => expect((await app.call('/there')).text).toBe('Handler /there'));
    appendFileSync(path.join(app.folder, 'hello.go'), '\nvar wrong int = "text"');
    expect((await app.tryDeploy()).stderr).toMatch(/hello\.go:8:\d+: cannot use "text"/);
  });

  test('a member of a go.work serves from its own folder, with the sibling that it imports', async () => {
    const app = project(
      {
        'go.work': 'go 1.22\n\nuse (\n\t./api\n\t./jobs\n\t./shared\n)\n',
        'api/go.mod': 'module shop.invalid/api\n\ngo 1.22\n',
        'api/api.go': 'package main\n\nimport "shop.invalid/shared"\n\nvar Handler = shared.Greet\n',
        'jobs/go.mod': 'module shop.invalid/jobs\n\ngo 1.22\n',
        'jobs/main.go': 'This is not uploaded.',
        'shared/go.mod': 'module shop.invalid/shared\n\ngo 1.22\n',
        'shared/shared.go': handler('Greet', 'shared'),
      },
      'api',
    );
    await app.deploy();
    expect((await app.call('/')).text).toBe('Greet /');
  });

  test('the entrypoint chooses among programs and handlers, which an error lists', async () => {
    const app = project({
      'go.mod': MODULE,
      'cmd/one/main.go': program('one'),
      'cmd/two/main.go': program('two'),
      'internal/users/users.go': handler('List', 'users'),
    });
    expect((await app.tryDeploy()).stderr).toContain('one of: cmd/one, cmd/two, internal/users.List.');
    await app.deploy('--entry', 'users.List');
    expect((await app.call('/')).text).toBe('List /');
    await app.deploy('--entry', 'cmd/two', '--command', '.go-bin/server serve');
    expect((await app.call('/')).text).toBe('two serve');
  });
});
