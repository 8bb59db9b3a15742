import { isJsonObject, type JsonObject } from '../../api/json.js';
import { badInput } from '../failure.js';

const TRUTH = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }));

/** Fission's CLI writes every field, and gives one that is not set Go's zero value. */
function isUnset(value: unknown): boolean {
  if (isJsonObject(value) || Array.isArray(value)) return Object.values(value).every(isUnset);
  return value === null || value === undefined || ['', '0', 'false'].includes(value as string);
}

/** In a part of a pod's spec, `false` and `0` are choices. And an empty mapping switches a function's feature on. */
function isSet(path: string, value: unknown): boolean {
  const inPod = /\.(podspec|container)\./i.test(path) && /"(0|false)"/.test(JSON.stringify(value));
  return inPod || !isUnset(value) || (/^spec\.(?!resources$|podspec$)\w+$/i.test(path) && isJsonObject(value));
}

/**
 * Reads a mapping of a spec whose scalars are all text, and remembers what was read. So whatever the import does not
 * know of can be listed. Names ignore case, as they do in Fission.
 */
export class Fields {
  private readonly taken = new Set<string>();
  private readonly children = new Map<string, Fields[]>();

  constructor(
    /** Errors start with this file and line. */
    private readonly place: string,
    private readonly values: JsonObject,
    readonly path = '',
  ) {}

  has(name: string): boolean {
    return !isUnset(this.values[this.keyOf(name)]);
  }

  text(name: string): string {
    return this.asText(name, this.take(name) ?? '');
  }

  number(name: string): number | undefined {
    const text = this.text(name);
    if (!/^(-?\d{1,15})?$/.test(text)) throw this.wrong(name, 'a whole number');
    return text === '' ? undefined : Number(text);
  }

  flag(name: string): boolean {
    const flag = TRUTH.get(this.text(name).toLowerCase() || 'no');
    if (flag === undefined) throw this.wrong(name, 'true or false');
    return flag;
  }

  texts(name: string): string[] {
    return this.items(name).map((item) => this.asText(name, item ?? ''));
  }

  /** Reads a mapping whose keys are the user's own. */
  pairs(name: string): Record<string, string> {
    const entries = Object.entries(this.asMapping(name, this.take(name)));
    return Object.fromEntries(entries.map(([key, value]) => [key, this.asText(`${name}.${key}`, value ?? '')]));
  }

  at(name: string): Fields {
    const key = this.keyOf(name);
    const child =
      this.children.get(key)?.[0] ?? new Fields(this.place, this.asMapping(name, this.take(name)), this.pathOf(key));
    this.children.set(key, [child]);
    return child;
  }

  list(name: string): Fields[] {
    const key = this.keyOf(name);
    const itemOf = (item: unknown, index: number): Fields =>
      new Fields(this.place, this.asMapping(name, item), `${this.pathOf(key)}[${index}]`);
    const children = this.children.get(key) ?? this.items(name).map(itemOf);
    this.children.set(key, children);
    return children;
  }

  /** Marks fields that change nothing, or that the caller reports itself. Without a name, it marks them all. */
  skip(...names: string[]): void {
    for (const name of names.length > 0 ? names : Object.keys(this.values)) {
      this.take(name);
      this.children.delete(this.keyOf(name));
    }
  }

  /** Returns the paths of the fields that are set and were never read. */
  unread(): string[] {
    return Object.entries(this.values).flatMap(([key, value]) => {
      if (this.taken.has(key)) return this.children.get(key)?.flatMap((child) => child.unread()) ?? [];
      return isSet(this.pathOf(key), value) ? [this.pathOf(key)] : [];
    });
  }

  private keyOf(name: string): string {
    if (Object.hasOwn(this.values, name)) return name;
    return Object.keys(this.values).find((key) => key.toLowerCase() === name.toLowerCase()) ?? name;
  }

  private pathOf(key: string): string {
    return this.path ? `${this.path}.${key}` : key;
  }

  private take(name: string): unknown {
    this.taken.add(this.keyOf(name));
    return this.values[this.keyOf(name)];
  }

  private items(name: string): unknown[] {
    const value = this.take(name) ?? [];
    if (!Array.isArray(value)) throw this.wrong(name, 'a list');
    return value;
  }

  private asText(name: string, value: unknown): string {
    if (typeof value !== 'string') throw this.wrong(name, 'a single value');
    return value;
  }

  private asMapping(name: string, value: unknown): JsonObject {
    if (value === null || value === undefined) return {};
    if (!isJsonObject(value)) throw this.wrong(name, 'a mapping');
    return value;
  }

  private wrong(name: string, expected: string): Error {
    return badInput(`${this.place}: ${this.pathOf(name)} must be ${expected}.`);
  }
}
