import type { RuntimeDefinition } from './definition.js';

/** A build leaves its program here. As a folder of packages, it is shared by the instances on one machine. */
export const GO_OUTPUT = { folder: '.go-bin', program: 'server' };

// Fission's Go images load plugins, which our runtime cannot, so their names do not stand for it.
export const go: RuntimeDefinition = {
  title: 'Go',
  builder: {
    manifests: {},
    packages: GO_OUTPUT.folder,
    compiles: (path) => path.endsWith('.go'),
    needsOwnImage: true,
    variables: /^(GO(ROOT|PATH|ENV|CACHE|MODCACHE|PROXY|NOPROXY|PRIVATE|SUMDB|NOSUMDB|TOOLCHAIN)|CGO_ENABLED)$/,
    downloadCaches: ['GOPATH', 'GOCACHE'],
  },
  manifests: ['go.mod', 'go.work'],
  extensions: ['go'],
  shebangs: [],
  mainFiles: { names: [], endings: [] },
  starter: {
    filename: 'main.go',
    source: `package main

import (
	"fmt"
	"net/http"
)

func Handler(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "Hello from %s %s\\n", r.Method, r.URL.Path)
}
`,
  },
  editorLanguage: 'go',
};
