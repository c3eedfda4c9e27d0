/** Writes the wire types from the server's schemas. With `--check`, fails if they are out of date instead. */
import { readFile, writeFile } from 'node:fs/promises';
import process from 'node:process';
import { fileURLToPath, URL } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { compile } from 'json-schema-to-typescript';
import { format, resolveConfig } from 'prettier';

const OUTPUT = fileURLToPath(new URL('../src/client/generated.ts', import.meta.url));
const BANNER = '// Written by `npm run generate` from docs/protocol.json and docs/openapi.json. Do not edit.';

/** A `JSON.parse` reviver: it sees each schema after those inside it. */
function adapt(_key, schema) {
  // By name, or the generator would copy a definition for every reference that has its own description.
  if (schema?.$ref) return { tsType: schema.$ref.split('/').at(-1), description: schema.description };
  // The client speaks MessagePack, which has bytes.
  if (schema?.contentEncoding === 'base64') return { tsType: 'Uint8Array', description: schema.description };
  for (const [name, property] of Object.entries(schema?.properties ?? {})) {
    if (!schema.required?.includes(name)) forbidNull(property);
  }
  return schema;
}

/** The server omits an optional field that has no value. */
function forbidNull(schema) {
  if (Array.isArray(schema.type)) schema.type = schema.type.filter((type) => type !== 'null');
  if (schema.type?.length === 1) [schema.type] = schema.type;
  if (schema.enum) schema.enum = schema.enum.filter((value) => value !== null);
  if (schema.anyOf) schema.anyOf = schema.anyOf.filter(({ type }) => type !== 'null');
}

async function readSchema(name) {
  return JSON.parse(await readFile(new URL(`../../docs/${name}`, import.meta.url), 'utf8'), adapt);
}

async function readDefinitions() {
  const { $defs } = await readSchema('protocol.json');
  const { components, paths } = await readSchema('openapi.json');
  for (const [name, schema] of Object.entries(components.schemas)) {
    if (name in $defs && !isDeepStrictEqual($defs[name], schema)) throw new Error(`The schemas differ on ${name}.`);
  }
  const bodyOf = (route) => route.requestBody.content['application/json'].schema;
  return {
    ...$defs,
    ...components.schemas,
    // What a route takes has no name in the schema.
    AnnotationFields: bodyOf(paths['/v1/media/{id}/annotations'].post),
    PresetFields: bodyOf(paths['/v1/presets/{name}'].put),
    ExportFormat: paths['/v1/layers/{id}/export'].get.parameters.find(({ name }) => name === 'format').schema,
  };
}

const parts = [`${BANNER}\n`];
for (const [name, schema] of Object.entries(await readDefinitions())) {
  parts.push(await compile(schema, name, { additionalProperties: false, bannerComment: '', format: false }));
}
const types = await format(parts.join('\n'), { ...(await resolveConfig(OUTPUT)), filepath: OUTPUT });

if (!process.argv.includes('--check')) {
  await writeFile(OUTPUT, types);
} else if (types !== (await readFile(OUTPUT, 'utf8'))) {
  process.stderr.write('src/client/generated.ts is out of date. Run `npm run generate`.\n');
  process.exitCode = 1;
}
