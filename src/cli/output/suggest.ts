// A suggested command has to act on the same namespace as the one that the user ran.
import { DEFAULT_NAMESPACE } from '../../api/resources/identity.js';

let flag = '';

/** Has suggestions name this namespace. `assumed` is the one that a command without the flag would use. */
export function suggestNamespace(namespace: string, assumed = DEFAULT_NAMESPACE): void {
  flag = namespace === DEFAULT_NAMESPACE && assumed === DEFAULT_NAMESPACE ? '' : ` -n ${namespace}`;
}

export const commandLine = (words: string): string => `fission ${words}${flag}`;

/** Returns a command for the user to run, in quotes. */
export const suggest = (words: string): string => `"${commandLine(words)}"`;
