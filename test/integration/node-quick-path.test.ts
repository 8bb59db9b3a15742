import { describe, expect, it } from '@jest/globals';
import { packed, type ProjectFiles, useNodeBuilder } from '../support/node-builder.js';

const { build, built, has, printed } = useNodeBuilder();

describe('emitDecoratorMetadata', () => {
  const OPTIONS = { compilerOptions: { experimentalDecorators: true, emitDecoratorMetadata: true } };
  const SOURCES = {
    'src/reflect.ts': `export const seen: string[] = [];
      Object.assign(Reflect, { metadata: (_: string, types: any) => () => void seen.push([types].flat().map((type) => type?.name).join()) });
      export const Mark = (): any => () => {};`,
    'src/parts.ts': 'export class Store {} export interface Options {} export enum Size { big = "big" }',
    'src/index.ts': `import { Mark, seen } from './reflect';
      import { Options, Size, Store } from './parts';
      @Mark() class Shop { constructor(store: Store, options: Options, size: Size, name: string | null) {} }
      console.log(seen.join(), new Error().stack!.match(/index.ts:\\d+/)![0]);`,
  };

  it.each<[string, ProjectFiles]>([
    ['in tsconfig.json', { 'tsconfig.json': `\uFEFF// Ours.\r\n${JSON.stringify(OPTIONS)}` }],
    ['in an ES module', { 'tsconfig.json': OPTIONS, 'package.json': { type: 'module' } }],
    ['in a file that is extended', { 'tsconfig.json': { extends: ['./config/base'] }, 'config/base.json': OPTIONS }],
    [
      'in a development package that is extended',
      {
        'tsconfig.json': { extends: 'base/tsconfig.json' },
        'package.json': { devDependencies: { base: 'file:base.tgz' } },
        'base.tgz': packed({ name: 'base' }, { 'tsconfig.json': JSON.stringify(OPTIONS) }),
      },
    ],
  ])('is honoured %s', async (_, files) => {
    await built({ ...SOURCES, ...files });
    expect(await printed('src/index.js')).toBe('Store,Object,String,String index.ts:4');
    expect(has('node_modules/base')).toBe(false);
  });

  it('lets two classes inject each other, as forwardRef needs', async () => {
    const injecting = (own: string, other: string) =>
      `import { Mark } from './reflect'; import { ${other} } from './${other}'; @Mark() export class ${own} { constructor(other: ${other}) {} }`;
    const index = 'import "./A"; import { seen } from "./reflect"; console.log(seen.join());';
    await built({
      ...SOURCES,
      'tsconfig.json': OPTIONS,
      'src/A.ts': injecting('A', 'B'),
      'src/B.ts': injecting('B', 'A'),
      'src/index.ts': index,
    });
    expect(await printed('src/index.js')).toBe(',B');
  });

  it('hides no syntax error', async () => {
    const files = { 'tsconfig.json': OPTIONS, 'index.ts': '@Mark() class A {}\nconst x: = 1;' };
    expect(await build(files)).toEqual({ code: 1, output: expect.stringContaining('index.ts:2:10: ') });
  });
});

describe('beside a build script', () => {
  const SERVER = { 'src/server.ts': 'console.log("source" as string)' };

  it('compiles TypeScript that is started as it is, even if tsconfig.json does not list it', async () => {
    const scripts = { build: 'node -e 0', start: 'tsx src/server.ts' };
    await built({ ...SERVER, 'package.json': { scripts }, 'tsconfig.json': { include: ['lib'] }, 'lib/a.ts': '' });
    expect(await printed('src/server.js')).toBe('source');
  });

  it('compiles the file that the entrypoint names', async () => {
    await built(
      { ...SERVER, 'package.json': { scripts: { build: 'node -e 0' } } },
      { BUILD_ENTRYPOINT: 'src/server.handler' },
    );
    expect(await printed('src/server.js')).toBe('source');
  });

  it('compiles nothing if the script has made the entry', async () => {
    const scripts = {
      build: `node -e "fs.mkdirSync('dist'), fs.writeFileSync('dist/server.js', '')"`,
      start: 'node dist/server',
    };
    await built({ ...SERVER, 'package.json': { scripts } });
    expect([has('dist/server.js'), has('src/server.js')]).toEqual([true, false]);
  });
});

it.each([
  [{ main: 'src/index.ts' }, 'lib/src/extra'],
  [
    { type: 'module', exports: { '.': { types: './src/index.ts', default: './src/index.ts' }, './*': './src/*.ts' } },
    'lib/extra',
  ],
  [{ type: 'module', exports: { '.': './dist/index.js', './*': './dist/*.js' } }, 'lib/extra'],
])('compiles a sibling with %j', async (fields, extra) => {
  await built(
    {
      'package.json': { workspaces: ['p/*'] },
      'p/api/package.json': { name: 'api', type: 'module', dependencies: { lib: '*' } },
      'p/api/index.ts': `import { a } from 'lib'; import { b } from '${extra}'; console.log(a + b);`,
      'p/api/plain.js': 'import { a } from "lib"; console.log(a);',
      'p/lib/package.json': { name: 'lib', version: '1.0.0', ...fields },
      'p/lib/src/index.ts': 'export const a: string = "a";',
      'p/lib/src/extra.ts': 'export const b: string = "b";',
    },
    { BUILD_WORKSPACE: 'p/api' },
  );
  expect([await printed('p/api/index.js'), await printed('p/api/plain.js')]).toEqual(['ab', 'a']);
});
