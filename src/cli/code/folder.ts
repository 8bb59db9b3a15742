import ignore, { type Ignore } from 'ignore';
import { type Dirent, existsSync, readdirSync, readlinkSync } from 'node:fs';
import path from 'node:path';
import { isInPackages } from '../../api/runtimes/index.js';
import { badInput } from '../failure.js';
import { readText } from '../input/text-file.js';
import { GitIgnore } from './git.js';

export const IGNORE_FILE = '.fissionignore';

/** A line such as `!.env` in .fissionignore brings one of them back. */
const LEFT_OUT = [
  ...['.git', '.env', '.env.*', '*.env', '.envrc', IGNORE_FILE, '/fission.yaml', '/fission.yml'],
  ...['__pycache__/', '/.venv/', '.DS_Store', 'Thumbs.db', '*.swp', '*~'],
];

const isWithin = (file: string, folder: string): boolean => `${file}/`.startsWith(`${folder}/`);

export interface MemberNeeds {
  /** These files and folders are uploaded. */
  paths: string[];
  /** These members are not, even if they lie in one of those folders. */
  otherMembers: string[];
}

interface Selection {
  /** The function runs in this folder, which is `.` unless it has a workspace. */
  app: string;
  /** What these patterns match is left out, because a build will make it. */
  remade: string[];
  /** These files are run, so the build output that they lie in is deployed even if Git ignores it. */
  entries: string[];
  /** Of a monorepo, only what one member needs is deployed. */
  needs?: MemberNeeds | undefined;
  /** The deploy reads these files for its settings, and they may hold secrets. */
  leaveOut: string[];
}

/** Decides which files of a folder are deployed. Paths are relative to it, with forward slashes. */
export class DeployedFolder {
  /** These are the topmost paths that `files` has passed over, with a slash after a folder. */
  readonly leftOut: string[] = [];
  /** These are the topmost paths of a monorepo that the member does not need. */
  readonly notNeeded: string[] = [];
  private readonly git: GitIgnore;
  private readonly rules = new Map<string, Ignore>();
  private readonly leaveOut: Set<string>;

  constructor(
    private readonly root: string,
    private readonly selection: Selection,
  ) {
    this.leaveOut = new Set(selection.leaveOut.map((file) => path.resolve(file)));
    this.git = new GitIgnore(root);
    if (selection.app !== '.') this.git.waive(selection.app, true);
    for (const file of selection.entries) this.git.waive(file, false);
  }

  ignores(file: string, isFolder: boolean): boolean {
    if (this.leaveOut.has(path.resolve(this.root, file))) return true;
    const verdict = this.ownVerdict(file, isFolder);
    if (verdict !== undefined) return verdict;
    if (!this.isNeeded(file)) return true;
    // A Python virtual environment, whatever it is called, works only on the machine that made it.
    if (isFolder && existsSync(path.join(this.root, file, 'pyvenv.cfg'))) return true;
    // Git is told to ignore installed packages, but where no build installs them the function needs them.
    return !isInPackages(file) && this.git.ignores(file, isFolder) && !this.isBroughtBack(path.posix.dirname(file));
  }

  /** Returns files and links, in an order that depends on nothing but their names. */
  files(folder = ''): string[] {
    return readdirSync(path.join(this.root, folder), { withFileTypes: true })
      .sort((one, other) => (one.name < other.name ? -1 : 1))
      .flatMap((entry) => this.filesOf(path.posix.join(folder, entry.name), entry));
  }

  /** As in Git, the ignore file nearest to a path decides. */
  private ownVerdict(file: string, isFolder: boolean): boolean | undefined {
    const parts = file.split('/');
    for (let depth = parts.length - 1; depth >= 0; depth--) {
      // macOS may store an accent apart from its letter, unlike the editor that wrote the pattern.
      const below = parts.slice(depth).join('/').normalize() + (isFolder ? '/' : '');
      const { ignored, unignored } = this.rulesOf(parts.slice(0, depth).join('/')).test(below);
      if (ignored || unignored) return ignored;
    }
    return undefined;
  }

  private isNeeded(file: string): boolean {
    const { needs } = this.selection;
    if (!needs || needs.paths.some((one) => isWithin(one, file))) return true;
    const nearest = (folders: string[]): number =>
      Math.max(0, ...folders.filter((one) => isWithin(file, one)).map((one) => one.length));
    return nearest(needs.paths) > nearest(needs.otherMembers) || this.isBroughtBack(path.posix.dirname(file));
  }

  /** Tells whether .fissionignore asks for this folder, or for one above it. */
  private isBroughtBack(folder: string): boolean {
    return (
      folder !== '.' && (this.ownVerdict(folder, true) === false || this.isBroughtBack(path.posix.dirname(folder)))
    );
  }

  private filesOf(file: string, entry: Dirent): string[] {
    if (this.ignores(file, entry.isDirectory())) {
      (this.isNeeded(file) ? this.leftOut : this.notNeeded).push(file + (entry.isDirectory() ? '/' : ''));
      return [];
    }
    if (entry.isDirectory()) return this.files(file);
    if (entry.isSymbolicLink()) this.checkLink(file);
    return entry.isFile() || entry.isSymbolicLink() ? [file] : [];
  }

  private checkLink(file: string): void {
    const target = readlinkSync(path.join(this.root, file));
    if (!path.isAbsolute(target) && path.join(path.dirname(file), target).split(path.sep)[0] !== '..') return;
    throw badInput(
      `${path.join(this.root, file)} is a link to ${target}, which the deployed folder would not contain.`,
      `Put a copy in its place, or list it in ${IGNORE_FILE}.`,
    );
  }

  private rulesOf(folder: string): Ignore {
    let rules = this.rules.get(folder);
    if (rules) return rules;
    rules = ignore({ ignorecase: false, allowRelativePaths: true });
    if (folder === '') rules.add(LEFT_OUT).add(this.selection.remade);
    const isPackage = folder === this.selection.app || this.selection.needs?.paths.includes(folder);
    if (isPackage) rules.add(LEFT_OUT.filter((pattern) => pattern.startsWith('/')));
    const file = path.join(this.root, folder, IGNORE_FILE);
    if (existsSync(file)) rules.add(parseIgnoreFile(readText(file).normalize(), file));
    this.rules.set(folder, rules);
    return rules;
  }
}

/** Reads Git's syntax. A pattern that silently matches nothing would upload a private file, so slips are caught. */
function parseIgnoreFile(text: string, file: string): string[] {
  return text.split('\n').map((line, index) => {
    const pattern = line.replace(/^\s+|(?<!\\)\s+$/g, '').replace(/^(!?)\.\//, '$1/');
    if (pattern.startsWith('#') || !/\\(\w|$)/.test(pattern)) return pattern;
    throw badInput(`${file}:${index + 1}: write "${pattern}" with / between folders.`);
  });
}
