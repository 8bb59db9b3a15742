import type { RuntimeDefinition } from './definition.js';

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
    },
    packages: '.packages',
    variables: /^PIP_\w+$/i,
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
