import { Field } from '../validation/field.js';
import { labelKey, resourceName, versionUid } from '../validation/names.js';
import { anyText, mapOf, object, text, timestamp } from '../validation/rules.js';
import type { ResourceId, ResourceKey } from './identity.js';

export class Metadata implements ResourceId {
  @Field(resourceName, 'Unique within its collection and namespace.')
  name!: string;

  @Field(resourceName, 'The namespace that it belongs to, which `?namespace=` chooses.', { readOnly: true })
  namespace!: string;

  @Field(mapOf(labelKey, text(256)), 'For your own use; a list can be filtered by them.')
  labels: Record<string, string> = {};

  @Field(versionUid, 'Names this version. Every write makes a new one.', { readOnly: true })
  uid!: string;

  @Field(timestamp, 'When this version was written.', { readOnly: true })
  createdAt!: string;

  @Field(anyText, 'The token or user that wrote this version.', { readOnly: true, optional: true })
  createdBy?: string;
}

export abstract class Resource {
  @Field(object(Metadata), 'Name, labels and version.')
  metadata!: Metadata;

  /** Returns the key under which the ResourceStore keeps the resource. */
  abstract key(): ResourceKey<string>;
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
