import { isJsonObject, type JsonObject } from '../../api/json.js';

/** Returns settings without those that are missing or empty, which a person would not write. */
export function compact(settings: JsonObject): JsonObject {
  const isEmpty = (value: unknown): boolean =>
    value === undefined || ((isJsonObject(value) || Array.isArray(value)) && Object.keys(value).length === 0);
  const entries = Object.entries(settings).map(([key, value]) => [key, isJsonObject(value) ? compact(value) : value]);
  return Object.fromEntries(entries.filter(([, value]) => !isEmpty(value))) as JsonObject;
}
