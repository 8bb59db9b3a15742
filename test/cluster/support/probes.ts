/** A request that is made from inside a pod. Any further field is an option of Node's `request`. */
export interface Probe {
  url: string;
  json?: object;
  headers?: object;
  /** The token to send, or the variable of the pod that holds it. */
  bearer?: { token?: string; variable?: string };
}

/** This function makes the requests that it is sent, and gives each one's status or failure, and its body. */
export const PROBER = `const probe = ({ url, json, headers, bearer, ...options }) => new Promise((resolve) => {
  const authorization = bearer && 'Bearer ' + (bearer.token ?? process.env[bearer.variable]);
  headers = { ...(json && { 'content-type': 'application/json' }), ...(bearer && { authorization }), ...headers };
  const failed = (error) => resolve({ outcome: error.message });
  require(url.split(':')[0])
    .request(url, { method: json ? 'POST' : 'GET', headers, agent: false, signal: AbortSignal.timeout(45000), ...options })
    .on('response', (response) => require('node:stream/consumers').text(response)
      .then((text) => resolve({ outcome: String(response.statusCode), text }), failed))
    .on('error', failed)
    .end(json && JSON.stringify(json));
});
module.exports = ({ request }) => Promise.all(request.body.map(probe));`;

/** Gives a line for each probe. Only a server's own refusal counts, since a port out of reach proves nothing. */
export const refusals = (probes: Probe[], results: { outcome: string; text?: string }[]): string[] =>
  results.map(
    ({ outcome, text }, index) =>
      `${probes[index].url} ${/^40[139]$/.test(outcome) ? 'refused' : `${outcome} ${text}`}`,
  );
