import { expect, test } from '@jest/globals';
import { describeWith } from '../../support/needs.js';
import { savedOnWindows, useRuntimes } from '../../support/runtime.js';

const asgi = (text = '"right"', name = 'app') => `
async def ${name}(scope, receive, send):
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": (${text}).encode()})
`;
const RIGHT = asgi();
const WRONG = asgi('"wrong"');
const BOMB = 'raise RuntimeError("this is not the function")';
const PLAIN = 'def main(): return "right"';
const LAMBDA = 'def lambda_handler(event, context): return {"statusCode": 200, "body": "right"}';
const FACTORY = `
from flask import Flask
def create_app(text="right"):
    app = Flask(__name__)
    app.get("/")(lambda: text)
    made.append(app)
    assert len(made) == 1
    return app
made = []
`;
const WRONG_FACTORY = FACTORY.replace('right', 'wrong');
const CALLS_FACTORY = 'from app import create_app\napp = create_app("right")';
const GUARD = 'if __name__ == "__main__": main()';
const MANAGE = `import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site_one.settings')\n${BOMB}`;
const UV_MAIN = 'def main():\n    print("Hello from shop!")\n\n\nif __name__ == "__main__":\n    main()\n';
const DECLARED = '[tool.fastapi]\nentrypoint = "backend.web:site"\n';
const template = (...folders: string[]) =>
  `Resources:\n${folders.map((name) => `  ${name}:\n    Properties:\n      CodeUri: ${name}/\n      Handler: orders.take\n`).join('')}`;

const FOUND: [string, Record<string, string>, object?][] = [
  [
    'an app beside a route called main',
    { 'main.py': `${RIGHT}app.get = lambda path: lambda view: view\n@app.get("/")\ndef main(): return "wrong"` },
  ],
  ["an app beside uv's main()", { 'main.py': RIGHT + UV_MAIN }],
  [
    'an app beside a main() that serves it',
    { 'main.py': `${RIGHT}def main():\n  import uvicorn\n  return uvicorn.run(app)` },
  ],
  ['a main() that replies, beside an ASGI app', { 'main.py': WRONG + PLAIN }],
  ['a WSGI main beside an ASGI app', { 'main.py': `${WRONG}${FACTORY}main = create_app().wsgi_app` }],
  ['a Flask app beside its ASGI adapter', { 'main.py': `${WRONG}${FACTORY}application = create_app()` }],
  ['a main() that mentions uvicorn', { 'main.py': 'uvicorn = "right"\ndef main(): return uvicorn' }],
  ['a handler beside its router of events', { 'app.py': `def app(event, context): return "wrong"\n${LAMBDA}` }],
  ['an app under another name', { 'main.py': `${FACTORY.replaceAll('create_app', 'build')}shop = build()` }],
  ['app/main.py, beside tools', { 'app/__init__.py': '', 'app/main.py': RIGHT, 'setup.py': BOMB, 'conftest.py': BOMB }],
  ["app/main.py, beside uv's main.py", { 'main.py': savedOnWindows(UV_MAIN), 'app/main.py': RIGHT }],
  [
    'app/main.py, beside a script',
    { 'seed.py': `import app.db\n${BOMB}\nif __name__ == "__main__": app = 1`, 'app/main.py': RIGHT },
  ],
  [
    'a package in src',
    {
      'src/shop/__init__.py': UV_MAIN,
      'src/shop/text.py': 'TEXT = "right"',
      'src/shop/api.py': `from shop.text import TEXT\n${asgi('TEXT')}`,
      'tests/app.py': WRONG,
    },
  ],
  ['module:name in src', { 'src/shop/web.py': asgi('"right"', 'site') }, { entrypoint: 'shop.web:site' }],
  [
    "Django's asgi.py",
    {
      ...{ 'manage.py': MANAGE, 'main/__init__.py': '', 'site_one/wsgi.py': BOMB, 'other/asgi.py': BOMB },
      'site_one/asgi.py': asgi('"right"', 'application'),
    },
  ],
  [
    "Django's wsgi.py, in a subfolder",
    {
      'web/manage.py': MANAGE,
      'web/text.py': FACTORY,
      'web/site_one/wsgi.py': 'import text\napplication = text.create_app()',
    },
  ],
  [
    '[tool.fastapi]',
    { 'pyproject.toml': savedOnWindows(DECLARED), 'main.py': WRONG, 'backend/web.py': asgi('"right"', 'site') },
  ],
  ['a factory', { 'flaskr/__init__.py': FACTORY, 'setup.py': BOMB }],
  ['a factory beside a main that serves it', { 'app.py': `${FACTORY}def main(): create_app("wrong").run()` }],
  ['the module that calls a factory', { 'app/__init__.py': WRONG_FACTORY, 'wsgi.py': CALLS_FACTORY }],
  [
    'a script of any name that calls a factory',
    { 'app/__init__.py': WRONG_FACTORY, 'config.py': '', 'blog.py': CALLS_FACTORY },
  ],
  ["a Flask project's manage.py", { 'app/__init__.py': WRONG_FACTORY, 'manage.py': `${CALLS_FACTORY}\n${GUARD}` }],
  [
    'manage.py as the only script',
    { 'shop/__init__.py': WRONG_FACTORY, 'manage.py': CALLS_FACTORY.replace('from app', 'from shop') },
  ],
  ['a named factory', { 'web.py': FACTORY }, { entrypoint: 'web:create_app' }],
  ['module:name()', { 'web.py': FACTORY.replace('create_app', 'build') }, { entrypoint: 'web:build()' }],
  [
    'a plain function called create_app',
    { 'web.py': 'from flask import request\ndef create_app(): return request.args.get("a", "right")' },
    { entrypoint: 'web.create_app' },
  ],
  [
    'a plain create_app, which the load does not call',
    { 'web.py': 'words = ["wrong", "right"]\ndef create_app(): return words.pop()' },
    { entrypoint: 'web.create_app' },
  ],
  [
    'a name in the only script',
    { 'hello.py': PLAIN.replace('main', 'run'), 'src/run.py': BOMB },
    { entrypoint: 'run' },
  ],
  [
    'the only script, which imports its main()',
    { 'hello.py': 'from lib.x import main', 'lib/x.py': PLAIN, 'lib/app.py': WRONG },
  ],
  ['the only script, called setup.py', { 'setup.py': PLAIN }],
  ['a main() beside [tool.fastapi]', { 'pyproject.toml': DECLARED, 'main.py': PLAIN, 'backend/web.py': BOMB }],
  [
    'a Flask app beside a SAM template',
    { 'template.yaml': template('shop'), 'app.py': `${FACTORY}app = create_app()`, 'shop/orders.py': BOMB },
  ],
  ['the only script', { 'hello.py': PLAIN, 'lib/app.py': WRONG }],
  ['the only script, with a guard', { 'hello.py': `${PLAIN}\n${GUARD}`, 'app/main.py': WRONG }],
  ['lambda_function.py', { 'lambda_function.py': LAMBDA, 'util.py': BOMB }],
  [
    "a SAM template's handler",
    {
      ...{ 'template.yaml': savedOnWindows(template('shop')), '__init__.py': '', 'shop/text.py': 'TEXT = "right"' },
      'shop/orders.py': 'import text\ndef take(event, _): return {"statusCode": 200, "body": text.TEXT}',
    },
  ],
  [
    'a workspace, with packages and a .pth file at the top',
    {
      ...{
        'main.py': BOMB,
        '.packages/libs.pth': '../libs\n',
        'libs/redis.py': 'TEXT = "ri"',
        'services/api/end': 'ght',
      },
      'services/api/main.py': `import redis\n${asgi('redis.TEXT + open("end").read()')}`,
    },
    { workspace: 'services/api' },
  ],
];

const NOT_FOUND: [RegExp, Record<string, string>, object?][] = [
  [/not clear which file to load\. Set the entrypoint.*setup\.py/, { 'setup.py': `${PLAIN}\n${GUARD}` }],
  [
    /several apps: src\/a\/main\.py, src\/b\/app\.py\. Set the entrypoint/,
    { 'src/a/main.py': RIGHT, 'src/b/app.py': RIGHT },
  ],
  [
    /several apps: a\/orders\.py, b\/orders\.py/,
    { 'template.yaml': template('a', 'b'), 'a/orders.py': '', 'b/orders.py': '' },
  ],
  [
    /pyproject\.toml is not valid TOML.*line 2/,
    { 'pyproject.toml': '[tool.fastapi]\nentrypoint = app', 'app/main.py': RIGHT },
  ],
  [/"backend\.web\.site" names no module/, { 'pyproject.toml': DECLARED }],
  [/factory in main\.py returned NoneType/, { 'main.py': 'def create_app(): pass' }],
  [/workspace "api" is not a folder/, { 'main.py': RIGHT }, { workspace: 'api' }],
];

describeWith('python', "a Python project's layout", () => {
  const { start, serve } = useRuntimes('python');

  test.each(FOUND.map(([title, files, settings]) => ({ title, files, settings })))(
    'finds $title',
    async ({ files, settings }) => {
      expect((await (await serve(files, { ...settings })).call()).text).toBe('right');
    },
  );

  test.each(NOT_FOUND.map(([detail, files, settings]) => ({ detail, files, settings })))(
    'fails with $detail',
    async ({ detail, files, settings }) => {
      expect((await (await start()).specialize(files, { ...settings })).json.detail).toMatch(detail);
    },
  );
});
