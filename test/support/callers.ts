import { uniqueName, type Platform, type Request, send } from './platform.js';

/** A function that calls the target in its query with `context.call`, and passes the answer on. */
export const RELAY = `module.exports = async ({ request: { query }, call }) => {
  await new Promise((resolve) => setTimeout(resolve, Number(query.ms ?? 0)));
  return query.to ? call(query.to) : { url: process.env.FISSION_CALL_URL, token: process.env.FISSION_CALL_TOKEN };
};`;

/** Deploys a function that may call these others, and borrows its instance's token. */
export async function borrowToken(platform: Platform, calls: string[], fields = {}) {
  const fn = await platform.deploy(RELAY, { calls, ...fields });
  const { url, token } = (await platform.call(fn.path)).json;
  const call = (target: string, options: Request = {}) =>
    send(`${url}/${target}`, { ...options, headers: { authorization: `Bearer ${token}`, ...options.headers } });
  return { ...fn, url, token, call };
}

/** Deploys a function that may call itself. Its name is in the variable SELF. */
export function deployRecursive(platform: Platform, code: string, fields = {}) {
  const name = uniqueName();
  return platform.deploy(code, { metadata: { name }, calls: [name], env: { SELF: name }, ...fields });
}
