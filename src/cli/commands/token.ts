import { type Command, InvalidArgumentError, Option } from 'commander';
import { type JsonObject, mergePatch } from '../../api/json.js';
import { ROLE_NAMES } from '../../api/resources/access.js';
import { ALL_NAMESPACES, installationId } from '../../api/resources/identity.js';
import type { View, WriteResult } from '../../api/resources/kinds.js';
import { badInput } from '../failure.js';
import { labelOption } from '../flags/common.js';
import { field, patchOf } from '../flags/field-option.js';
import { namedNamespaces } from '../flags/namespace.js';
import { seconds } from '../flags/parsers.js';
import { ago, describeGrants } from '../output/format.js';
import type { Columns } from '../output/print.js';
import { note, say } from '../output/terminal.js';
import { connect } from '../server/connect.js';
import { addGetListDelete } from './resource.js';
import { ResourceCommand } from './resource-command.js';

const COLUMNS: Columns<View<'token'>> = {
  ROLE: (row) => row.role,
  NAMESPACES: (row) => row.namespaces.join(','),
  EXPIRES: ({ expiresAt }) =>
    expiresAt ? expiresAt + (Date.parse(expiresAt) > Date.now() ? '' : ' (expired)') : 'never',
  UPDATED: (row) => ago(row.metadata.createdAt),
  BY: (row) => row.metadata.createdBy,
};

/** A bare number is refused, since it could mean days as well as seconds. The server checks a date. */
function expiry(text: string): string {
  if (/^\d{1,5}[smhd]$/.test(text)) return new Date(Date.now() + seconds(text) * 1000).toISOString();
  if (/^\d{4}-\d\d-\d\d$/.test(text)) return `${text}T00:00:00Z`;
  if (/^\d{4}-\d\d-\d\dT/.test(text)) return text;
  throw new InvalidArgumentError('It must be a span such as 90d or 12h, or a date such as 2030-01-31.');
}

const options = (): Option[] => [
  field('--role <role>', 'what it may do in its namespaces', 'role').choices(ROLE_NAMES).makeOptionMandatory(),
  field('--expires <when>', 'a span such as 90d, or a date in UTC (default: never)', 'expiresAt', expiry),
  labelOption(),
];

async function createToken(command: ResourceCommand): Promise<void> {
  const metadata = installationId(command.requiredName());
  const namespaces = namedNamespaces(command);
  if (namespaces.length === 0) {
    throw badInput(
      'A token needs its namespaces.',
      `Add --namespace NAME for each, or --namespace '${ALL_NAMESPACES}'.`,
    );
  }
  const api = await connect(command, metadata.namespace);
  const json: JsonObject = mergePatch({ metadata, namespaces }, patchOf(command));
  const { token } = (await api.write('token', undefined, { json })) as WriteResult & { token: string };
  const { role, expires } = command.opts<{ role: View<'token'>['role']; expires?: string }>();
  const end = expires === undefined ? 'until it is revoked' : `until ${expires}`;
  note(`Created token ${metadata.name}: ${describeGrants([{ role, namespaces }])}, ${end}. It is shown only now.`);
  say(token);
}

export function defineToken(group: Command): void {
  const description = "create a token, and print it alone; repeat --namespace, or give '*'";
  const create = new ResourceCommand(group, 'create', description, options());
  create.action(() => createToken(create));
  addGetListDelete(group, 'token', COLUMNS).alias('revoke').description('revoke a token');
}
