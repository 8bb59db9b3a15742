import { expect, test } from '@jest/globals';
import { makeZip } from '../support/archives.js';
import { describeWith, testWith } from '../support/needs.js';
import { nextVersion } from '../support/packs.js';
import { expectProblem, useSharedPlatform } from '../support/platform.js';
import { ALL_BYTES, savedOnWindows } from '../support/runtime.js';

const platform = useSharedPlatform();

const PYTHON = `import os
from flask import request
def main():
    if request.args.get("fail"): raise ValueError("private")
    return request.get_data() or os.environ["WORD"] + " " + request.headers["X-Fission-Params-Rest"]
`;

const SHELL = `#!/bin/sh
[ "$QUERY_STRING" = fail=1 ] && echo private >&2 && exit 1
[ "$REQUEST_METHOD" = POST ] && exec cat
printf '%s %s' "$WORD" "$HTTP_X_FISSION_PARAMS_REST"
`;

const suite = (environment: string, code: string) => () => {
  test('sees its variables, parameters and exact body, and fails in private', async () => {
    const { name, path } = await platform.deploy(code, { environment: { name: environment }, env: { WORD: 'hello' } });
    expect(await platform.call(`${path}/you`)).toMatchObject({ status: 200, text: 'hello you' });
    expect((await platform.call(path, { body: ALL_BYTES })).bytes).toEqual(ALL_BYTES);
    const failed = await platform.call(`${path}?fail=1`);
    expectProblem(failed, 500, 'function_error');
    expect(failed.text).not.toContain('private');
    expect((await platform.api('GET', `/v1/functions/${name}/invoke?fail=1`)).json.detail).toContain('private');
  });
};

describeWith('python', 'a Python function', suite('python', PYTHON));
describeWith('sh', 'a shell function', suite('shell', SHELL));

testWith(
  'sh',
  'helper scripts as Windows saves them run in a shell function, and stay as they are in another',
  async () => {
    const helper = savedOnWindows('#!/bin/sh\necho helped\n');
    const code = makeZip({
      'app/main.sh': '. ./lib/sourced.sh\n./lib/run.sh',
      'app/index.js': "module.exports = async () => require('fs').readFileSync('lib/run.sh', 'utf8');",
      'app/lib/sourced.sh': savedOnWindows('echo sourced\n'),
      'app/lib/run.sh': helper,
    });
    const { name, path } = await platform.deploy(code, { environment: { name: 'shell' } });
    expect((await platform.call(path)).text).toBe('sourced\nhelped\n');

    await nextVersion(platform, name, { environment: { name: 'node' } });
    expect((await platform.call(path)).bytes).toEqual(Buffer.from(helper));
  },
);
