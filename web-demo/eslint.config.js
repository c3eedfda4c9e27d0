import { fileURLToPath, URL } from 'node:url';
import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import tseslint from 'typescript-eslint';
import { importOrder } from './scripts/importOrder.js';

export default defineConfig(
  globalIgnores(['**/dist', 'test-results', 'src/client/generated.ts']),
  js.configs.recommended,
  {
    files: ['**/*.{ts,tsx}'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: {
      parserOptions: { projectService: true, tsconfigRootDir: fileURLToPath(new URL('.', import.meta.url)) },
    },
    rules: {
      eqeqeq: 'error',
      '@typescript-eslint/no-non-null-assertion': 'error',
      'no-restricted-syntax': [
        'error',
        {
          selector: ':matches(Identifier, JSXIdentifier)[name=/(inner|outer|Adjacent)HTML$/i]',
          message: "Users' text stays text.",
        },
        {
          selector: ':matches(ImportExpression, TSImportType)',
          message: 'Use an import statement, so that its direction is checked.',
        },
      ],
    },
  },
  importOrder,
  {
    // The client must stay usable from Node and from other people's pages.
    files: ['src/client/**'],
    rules: {
      'no-restricted-globals': ['error', 'window', 'document', 'location', 'navigator', 'WebSocket', 'XMLHttpRequest'],
      'no-restricted-imports': ['error', { patterns: ['../*', 'preact', 'preact/*', '@preact/*'] }],
    },
  },
);
