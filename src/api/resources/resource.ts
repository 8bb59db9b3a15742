import type { Kind } from './kinds.js';
import { Field } from './schema/field.js';
import { labelKey, resourceName, versionUid } from './schema/names.js';
import { mapOf, object, text, timestamp } from './schema/rules.js';

export class Metadata {
  @Field(resourceName, 'Unique within its collection.')
  name!: string;

  @Field(mapOf(labelKey, text(256)), 'For your own use; a list can be filtered by them.')
  labels: Record<string, string> = {};

  @Field(versionUid, 'Names this version. Every write makes a new one.', { readOnly: true })
  uid!: string;

  @Field(timestamp, 'When this version was written.', { readOnly: true })
  createdAt!: string;
}

export abstract class Resource {
  @Field(object(Metadata), 'Name, labels and version.')
  metadata!: Metadata;

  /** Names the resource among all that are stored. */
  abstract key(): `${Kind}/${string}`;
}

export class NameReference {
  @Field(resourceName, 'The name of a resource that exists.')
  name!: string;
}

export class FunctionReference {
  @Field(resourceName, 'The name of a function that exists.')
  name!: string;

  @Field(versionUid, 'Pins one version; without it the live version is meant.', { optional: true })
  uid?: string;
}
