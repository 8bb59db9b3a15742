import { expect, jest } from '@jest/globals';
import { deploymentConfig, environment, functionSpecs, route, specFile } from '../support/fission-specs.js';
import { testWith } from '../support/needs.js';
import { uniqueName } from '../support/platform.js';
import { APP_TIMEOUT_MS, useApps } from './support.js';

jest.setTimeout(APP_TIMEOUT_MS);
const { platform, cli } = useApps();

const HANDLERS = `package main

import "net/http"

func Handler(w http.ResponseWriter, r *http.Request) { w.Write([]byte("usual")) }

func Greet(w http.ResponseWriter, r *http.Request) { w.Write([]byte("hi " + r.Header.Get("X-Fission-Params-Name"))) }
`;

testWith('go', "the specs of Fission's Go functions are imported, and serve the same URLs", async () => {
  const [usual, named] = [uniqueName('usual'), uniqueName('named')];
  const go = { environment: 'go', include: ['hello.go'], build: true };
  cli.write({
    'hello.go': HANDLERS,
    'specs/all.yaml': specFile(
      deploymentConfig(usual),
      environment('go', 'ghcr.io/fission/go-env', {
        builder: { image: 'ghcr.io/fission/go-builder', command: 'build' },
      }),
      ...functionSpecs(usual, go),
      ...functionSpecs(named, { ...go, entrypoint: 'Greet' }),
      route(usual, usual, `/${usual}`),
      route(named, named, `/${named}/{name}`),
    ),
  });
  for (const name of [usual, named]) platform.adopt(`/v1/functions/${name}`);
  await cli.ok('import specs');
  await cli.ok('apply -f specs');
  expect((await platform.call(`/${usual}`)).text).toBe('usual');
  expect((await platform.call(`/${named}/ada`)).text).toBe('hi ada');
});
