import ts from 'typescript-eslint';

export default [{ ignores: ['dist'] }, ...ts.configs.recommended];
