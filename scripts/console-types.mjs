// Writes the console's API types from the committed spec. Only the linter and the type check read them.
import { writeFileSync } from 'node:fs';
import openapiTypes, { astToString } from 'openapi-typescript';

const types = await openapiTypes(new URL('../openapi/openapi.json', import.meta.url), { defaultNonNullable: false });
writeFileSync(new URL('../src/console/api/schema.generated.ts', import.meta.url), astToString(types));
