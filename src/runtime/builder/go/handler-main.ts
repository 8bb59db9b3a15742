import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Package } from './packages.js';

const FOLDER = 'fission-main';

/** The imports have names of their own, since the package may use the usual ones for something else. */
const source = (handler: string, ownImport = ''): string => `package main

import (
	fissioncontext "context"
	fissionlog "log"
	fissionhttp "net/http"
	fissionos "os"
	${ownImport}
)

func main() {
	var serve fissionhttp.HandlerFunc
	switch handler := interface{}(${handler}).(type) {
	case func(fissionhttp.ResponseWriter, *fissionhttp.Request):
		serve = handler
	case func(fissioncontext.Context, fissionhttp.ResponseWriter, *fissionhttp.Request):
		serve = func(w fissionhttp.ResponseWriter, r *fissionhttp.Request) { handler(r.Context(), w, r) }
	case fissionhttp.Handler:
		serve = handler.ServeHTTP
	default:
		fissionlog.Fatalf("The entrypoint is a %T. It must be a func(http.ResponseWriter, *http.Request) or an http.Handler.", handler)
	}
	fissionlog.Fatal(fissionhttp.ListenAndServe("127.0.0.1:"+fissionos.Getenv("PORT"), serve))
}
`;

/** Writes a `main` that serves the handler, and returns the folder of the package to build. */
export function writeHandlerMain(project: string, from: Package, handler: string): string {
  if (from.name !== 'main') {
    // From below the package, even one in an `internal` folder can be imported.
    const folder = path.posix.join(from.folder, FOLDER);
    mkdirSync(path.join(project, folder), { recursive: true });
    const text = source(`function.${handler}`, `function ${JSON.stringify(from.importPath)}`);
    writeFileSync(path.join(project, folder, 'main.go'), text);
    return folder;
  }
  for (const [file, text] of from.sources) writeFileSync(file, text.replace(/^func\s+main\b/m, 'func _'));
  writeFileSync(path.join(project, from.folder, `${FOLDER}.go`), source(handler));
  return from.folder;
}
