import { type Platform, type Reply, send } from './platform.js';

/** A function that answers with what it was sent. Deploy it with the `http` signature. */
export const MIRROR = `module.exports = async (request, response) => {
  const chunks = [];
  for await (const chunk of request) chunks.push(chunk);
  const { method, url, headers } = request;
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ method, url, headers, body: Buffer.concat(chunks).toString() }));
};`;

/** A function that answers with a fixed text. */
export const saying = (text: string) => `module.exports = async () => ${JSON.stringify(text)};`;

/** The value of one series of a router's metrics; 0 if it has none. */
export async function routerMetric(adminUrl: string, series: string): Promise<number> {
  const lines = (await send(`${adminUrl}/metrics`)).text.split('\n');
  return Number(
    lines
      .find((line) => line.startsWith(`fission_router_${series} `))
      ?.split(' ')
      .at(-1) ?? 0,
  );
}

/** Waits until a router has every write so far. */
export async function syncRouter(platform: Platform, adminUrl: string) {
  const { json } = await platform.api('GET', '/internal/revision');
  const reply = await send(`${adminUrl}/internal/sync`, { json, headers: platform.authorization });
  if (reply.status !== 204) throw new Error(reply.text);
}

/** Keeps a few callers busy for as long as `during` takes, and gives every answer as "STATUS TEXT". */
export async function underLoad(call: () => Promise<Reply>, during: (answers: string[]) => Promise<unknown>) {
  const answers: string[] = [];
  let going = true;
  const callers = [1, 2, 3, 4].map(async () => {
    while (going) answers.push(await call().then(({ status, text }) => `${status} ${text}`, String));
  });
  await during(answers).finally(() => (going = false));
  await Promise.all(callers);
  return answers;
}
