import type { RuntimeDefinition } from './definition.js';

export const shell: RuntimeDefinition = {
  title: 'shell',
  stockImage: 'binary',
  builder: { manifests: {} },
  manifests: [],
  extensions: ['sh', 'bash'],
  shebangs: ['sh', 'bash', 'dash', 'zsh'],
  incidental: true,
  mainFiles: { names: ['main', 'index', 'handler'], endings: [] },
  starter: { filename: 'main.sh', source: '#!/bin/sh\necho "Hello from $REQUEST_METHOD $REQUEST_URI"\n' },
  editorLanguage: 'shell',
};
