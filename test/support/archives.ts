// Makes archives byte by byte, so that tests can also make the odd and the unsafe ones that libraries refuse to.
import { hash } from 'node:crypto';
import { crc32, deflateRawSync, gzipSync } from 'node:zlib';
import { Header, Pax } from 'tar';

export interface Item {
  content?: string | Buffer;
  mode?: number;
  symlink?: string;
  /** Tar only. */
  hardlink?: string;
  /** Tar only, such as `FIFO`. */
  type?: string;
  /** Zip only: replaces fields of the entry's headers. */
  zip?: { name?: Buffer; flags?: number; method?: number; crc?: number; size?: number; storedSize?: number };
}

type Content = string | Buffer | Item;

/** By path; one that ends in a slash is a folder. As pairs, a path can appear twice. */
export type Files = Record<string, Content> | [string, Content][];

function itemsOf(files: Files) {
  return (Array.isArray(files) ? files : Object.entries(files)).map(([path, value]) => {
    const item: Item = typeof value === 'string' || Buffer.isBuffer(value) ? { content: value } : value;
    const folder = path.endsWith('/');
    return { path, folder, mode: folder ? 0o755 : 0o644, ...item, bytes: Buffer.from(item.content ?? '') };
  });
}

/** Little-endian numbers, as pairs of width and value. */
function pack(...fields: [width: number, value: number][]): Buffer {
  return Buffer.concat(
    fields.map(([width, value]) => {
      const bytes = Buffer.alloc(width);
      bytes.writeUIntLE(value, 0, width);
      return bytes;
    }),
  );
}

/** With `windows`, it records no modes, as Explorer's zips do not. */
export function makeZip(files: Files, { windows = false } = {}): Buffer {
  const body: Buffer[] = [];
  const directory: Buffer[] = [];
  let offset = 0;
  for (const { path, folder, mode, symlink, bytes, zip = {} } of itemsOf(files)) {
    const data = symlink === undefined ? bytes : Buffer.from(symlink);
    const { name = Buffer.from(path), flags = 0, method = 8, crc = crc32(data), size = data.length } = zip;
    const stored = method === 8 ? deflateRawSync(data) : data;
    const type = folder ? 0o040000 : symlink === undefined ? 0o100000 : 0o120000;
    const attributes = windows ? 0 : (type | mode) * 0x10000;
    const shared = Buffer.concat([
      pack([2, 20], [2, flags], [2, method], [2, 0], [2, 0x21], [4, crc]),
      pack([4, zip.storedSize ?? stored.length], [4, size], [2, name.length], [2, 0]),
    ]);
    const local = Buffer.concat([pack([4, 0x04034b50]), shared, name, stored]);
    body.push(local);
    const start = pack([4, 0x02014b50], [1, 20], [1, windows ? 0 : 3]);
    directory.push(Buffer.concat([start, shared, pack([6, 0], [4, attributes], [4, offset]), name]));
    offset += local.length;
  }
  const listing = Buffer.concat(directory);
  const count = directory.length;
  const end = pack([4, 0x06054b50], [4, 0], [2, count], [2, count], [4, listing.length], [4, offset], [2, 0]);
  return Buffer.concat([...body, listing, end]);
}

export function makeTar(files: Files): Buffer {
  const blocks = itemsOf(files).flatMap(({ path, folder, mode, symlink, hardlink, type, bytes }) => {
    const linkpath = symlink ?? hardlink;
    type ??= folder ? 'Directory' : symlink ? 'SymbolicLink' : hardlink ? 'Link' : 'File';
    const header = new Header({ path, mode, linkpath, type: type as 'File', size: bytes.length, mtime: new Date(0) });
    const extension = header.encode() ? [new Pax({ path, linkpath }).encode()] : [];
    return [...extension, header.block!, bytes, Buffer.alloc(-bytes.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

export const makeTarGz = (files: Files): Buffer => gzipSync(makeTar(files));

/** A Python package of one module, which pip installs with no network and no build tools. A script runs its `main`. */
export function makeWheel(name: string, source: string, { version = '1.0', script = false } = {}) {
  const info = `${name}-${version}.dist-info`;
  const files = {
    [`${name}.py`]: source,
    [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n`,
    [`${info}/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    ...(script && { [`${info}/entry_points.txt`]: `[console_scripts]\n${name} = ${name}:main\n` }),
  };
  const record = Object.entries(files).map(
    ([file, text]) => `${file},sha256=${hash('sha256', text, 'base64url')},${Buffer.byteLength(text)}\n`,
  );
  const bytes = makeZip({ ...files, [`${info}/RECORD`]: `${record.join('')}${info}/RECORD,,\n` });
  return { filename: `${name}-${version}-py3-none-any.whl`, bytes };
}
