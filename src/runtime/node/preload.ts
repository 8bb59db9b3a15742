// What most apps use of Node is loaded while the instance is generic, when nobody waits for it.
import { findNodeEntry } from '../../api/runtimes/node-entry.js';
import { kindOfFunction, roleOfFile } from '../../api/runtimes/node-source.js';

/** None of these reads a variable as it loads, so a function's own variables still come in time. */
const BUILT_INS = `assert async_hooks buffer child_process crypto diagnostics_channel dns events fs/promises http2 https
  os perf_hooks process querystring readline stream/promises stream/web string_decoder timers/promises tls tty util/types
  v8 worker_threads zlib`;

/** V8 compiles a regular expression on its first use, and again on its second. */
function rehearseEntryRules(): void {
  const source = 'module.exports = async function () { return "a"; };';
  for (const main of ['index.js', './index.js', undefined]) {
    findNodeEntry({ manifest: { main }, isFile: (name) => name === 'index.js', read: () => source, list: () => [] });
    roleOfFile(source, false);
    for (const text of ['() => { return "a"; }', '(context) => 1']) kindOfFunction(text);
  }
}

export async function preload(): Promise<void> {
  rehearseEntryRules();
  for (const name of BUILT_INS.split(/\s+/)) process.getBuiltinModule(name);
  // These classes come from a megabyte of JavaScript that Node compiles on their first use.
  const request = new Request('http://localhost/?a=1', { method: 'POST', headers: [['a', 'b']], body: '{}' });
  await Response.json(await request.json()).arrayBuffer();
}
