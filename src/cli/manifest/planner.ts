import { hasCode } from '../../api/errors.js';
import type { Kind, View } from '../../api/resources/kinds.js';
import { Failure, fileProblem } from '../failure.js';
import type { Difference, Fields } from '../fields.js';
import { warn } from '../output/terminal.js';
import { NOUN } from '../output/words.js';
import type { Api } from '../server/api.js';
import type { Path } from './document.js';
import { type DeclaredKind, type Entry, type Manifest, PROJECT_LABEL, toResource } from './manifest.js';

export type ServerState = { [K in Kind]: View<K>[] };

export interface Step {
  action: 'create' | 'update' | 'delete' | 'keep';
  kind: DeclaredKind;
  name: string;
  differences?: Difference[];
  /** The function whose canary this step starts, or finds under way. */
  canary?: string;
  run?: () => Promise<unknown>;
}

export async function readState(api: Api): Promise<ServerState> {
  const kinds = Object.keys(NOUN) as Kind[];
  return Object.fromEntries(
    await Promise.all(kinds.map(async (kind) => [kind, await api.all(kind)] as const)),
  ) as ServerState;
}

/** What the parts of a plan share: the file, the server's state, and the way a problem finds its line. */
export class Planner {
  constructor(
    readonly api: Api,
    readonly manifest: Manifest,
    readonly state: ServerState,
    private readonly prune: boolean,
  ) {}

  problem(path: Path, message: string): void {
    this.manifest.file.problem(path, message);
  }

  existing<K extends Kind>(kind: K, name: string): View<K> | undefined {
    return (this.state[kind] as View<K>[]).find(({ metadata }) => metadata.name === name);
  }

  declares(kind: DeclaredKind, name: string): boolean {
    return this.manifest.entries[kind].some((entry) => entry.name === name);
  }

  /** What the project created and the file no longer has. */
  leftOver<K extends DeclaredKind>(kind: K): View<K>[] {
    return (this.state[kind] as View<K>[]).filter(
      ({ metadata }) => metadata.labels[PROJECT_LABEL] === this.manifest.project && !this.declares(kind, metadata.name),
    );
  }

  pruned<K extends DeclaredKind>(kind: K): View<K>[] {
    return this.prune ? this.leftOver(kind) : [];
  }

  /** What exists, and the file neither replaces nor prunes. */
  untouched<K extends DeclaredKind>(kind: K): View<K>[] {
    const pruned = this.pruned(kind);
    return (this.state[kind] as View<K>[]).filter(
      (item) => !this.declares(kind, item.metadata.name) && !pruned.includes(item),
    );
  }

  requireResource(kind: 'environment' | 'function', name: string, path: Path): void {
    if (this.declares(kind, name) || this.untouched(kind).some(({ metadata }) => metadata.name === name)) return;
    const exists = this.existing(kind, name) !== undefined;
    this.problem(path, exists ? `--prune would delete the ${kind} "${name}"` : `there is no ${kind} "${name}"`);
  }

  requireSecrets(names: string[], path: Path): void {
    for (const name of names) {
      if (this.existing('secret', name) || this.manifest.secrets.some((secret) => secret.name === name)) continue;
      this.problem(path, `there is no secret "${name}"; make it with "fission secret create ${name}"`);
    }
  }

  /** Runs a check. If it finds bad input, that becomes a problem of the file, and the result is undefined. */
  async attempt<T>(path: Path, check: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await check();
    } catch (error) {
      if (hasCode(error, 'invalid_argument', 'payload_too_large')) {
        for (const { field, message } of error.errors ?? [{ field: '', message: error.message }]) {
          const below = field.replace(/^metadata(\.name$|\.)?/, '').split(/[.[\]]/);
          this.problem([...path, ...below.filter(Boolean)], message);
        }
        return undefined;
      }
      const message = error instanceof Failure ? `${error.message} ${error.advice.hint ?? ''}` : fileProblem(error);
      if (message === undefined) throw error;
      this.problem(path, message.trim());
      return undefined;
    }
  }

  /** The entry as the server would store it. Only what the file creates gets the project's label. */
  async validate<K extends DeclaredKind>(kind: K, { name, path }: Entry, fields: Fields): Promise<View<K> | undefined> {
    if ('metadata' in fields)
      this.problem([...path, 'metadata'], 'is unknown; write "labels" beside the other settings');
    const wanted = await this.attempt(path, () => this.api.validate(kind, toResource(name, fields)));
    if (!wanted) return undefined;
    const { project } = this.manifest;
    const current = this.existing(kind, name);
    const owner = current ? current.metadata.labels[PROJECT_LABEL] : project;
    const { labels } = wanted.metadata;
    if (owner === undefined || PROJECT_LABEL in labels) return wanted;
    if (owner !== project) warn(`the ${NOUN[kind]} "${name}" was created by the project "${owner}".`);
    labels[PROJECT_LABEL] = owner;
    return wanted;
  }
}
