// What most apps use of Node is loaded while the instance is generic, when nobody waits for it.

/** None of these reads a variable as it loads, so a function's own variables still come in time. */
const BUILT_INS = `assert async_hooks buffer child_process crypto diagnostics_channel dns events fs/promises http2 https
  os perf_hooks process querystring readline stream/promises stream/web string_decoder timers/promises tls tty util/types
  v8 worker_threads zlib`;

export async function preloadBuiltIns(): Promise<void> {
  for (const name of BUILT_INS.split(/\s+/)) process.getBuiltinModule(name);
  // These classes come from a megabyte of JavaScript that Node compiles on their first use.
  const request = new Request('http://localhost/?a=1', { method: 'POST', headers: [['a', 'b']], body: '{}' });
  await Response.json(await request.json()).arrayBuffer();
}
