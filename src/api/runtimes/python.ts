import type { RuntimeDefinition } from './definition.js';

/** A pyproject.toml without one of these tables only configures tools. */
const DESCRIBES_PROJECT = /^[ \t[]*(project|tool\.poetry|tool\.uv\.workspace)[ \t]*[\].=]/m;
/** The builder refuses those that it cannot install, so that none is passed over in silence. */
const LOCK_FILES = ['uv.lock', 'poetry.lock', 'Pipfile.lock', 'pdm.lock', 'pylock.toml'];

/** A project of AWS SAM keeps its requirements in its function's folder. */
const isSamTemplate = (text: string, hasPackages: boolean): boolean => !hasPackages && /^\s+CodeUri:/m.test(text);

// These say how to reach an index. Both tools have other variables, which hold tokens for publishing.
const UV_SETTINGS = [
  ...['INDEX\\w*', 'DEFAULT_INDEX', 'EXTRA_INDEX_URL', 'FIND_LINKS', 'INSECURE_HOST', 'HTTP_\\w+'],
  ...['NATIVE_TLS', 'SYSTEM_CERTS', 'TLS_CA_STORE', 'CACHE_DIR'],
];
const POETRY_SETTINGS = ['(HTTP_BASIC|CERTIFICATES|REQUESTS)_\\w+', 'CACHE_DIR'];

export const python: RuntimeDefinition = {
  title: 'Python',
  stockImage: 'python',
  needsOwnImage: true,
  interpreter: {
    command: 'python3',
    windowsCommand: 'python',
    mainFile: 'main.py',
    product: 'Python 3',
    variables: /^(PYENV_(ROOT|VERSION)|VIRTUAL_ENV|PYTHONUSERBASE)$/,
  },
  builder: {
    manifests: {
      'requirements.txt': (text, hasPackages) =>
        !hasPackages && text.split(/[\r\n]/).some((line) => /^[^#]/.test(line.trim())),
      'pyproject.toml': (text, hasPackages) => !hasPackages && DESCRIBES_PROJECT.test(text),
      'template.yaml': isSamTemplate,
      'template.yml': isSamTemplate,
      ...Object.fromEntries(LOCK_FILES.map((name) => [name, (_text: string, hasPackages: boolean) => !hasPackages])),
    },
    packages: '.packages',
    variables: new RegExp(`^(PIP_\\w+|UV_(${UV_SETTINGS.join('|')})|POETRY_(${POETRY_SETTINGS.join('|')}))$`, 'i'),
    downloadCaches: ['PIP_CACHE_DIR', 'UV_CACHE_DIR', 'POETRY_CACHE_DIR'],
  },
  manifests: ['requirements.txt', 'pyproject.toml'],
  extensions: ['py'],
  shebangs: ['python'],
  encodingDeclaration: /^(.*\r?\n)?[ \t]*#.*coding[:=]/,
  mainFiles: { names: ['main', 'app', 'wsgi', 'index'], endings: ['.py', '/__init__.py'] },
  starter: {
    filename: 'main.py',
    source: `from flask import request


def main():
    name = request.args.get("name", "world")
    print("greeting", name)
    return {"message": f"Hello, {name}!"}
`,
  },
  editorLanguage: 'python',
};
