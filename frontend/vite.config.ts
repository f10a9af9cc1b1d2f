import tailwindcss from '@tailwindcss/vite'
import react from '@vitejs/plugin-react'
import { defineConfig } from 'vitest/config'

export default defineConfig({
  plugins: [react(), tailwindcss()],
  resolve: { tsconfigPaths: true },
  // public/.gitkeep is copied into the emptied dist/, which go:embed needs even before the first build.
  build: {
    target: ['safari16.4', 'chrome111', 'firefox128'],
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    // The packages' third-party notices include this.
    license: { fileName: 'licenses.md' },
  },
  test: {
    projects: [
      { extends: true, test: { name: 'unit', include: ['src/**/*.test.{ts,tsx}'] } },
      {
        extends: true,
        test: {
          name: 'e2e',
          include: ['e2e/*.test.ts'],
          exclude: process.platform === 'linux' ? [] : ['e2e/*.linux.test.ts'],
          globalSetup: 'e2e/setup.ts',
          testTimeout: 300_000,
          hookTimeout: 600_000,
          expect: { poll: { timeout: 60_000 } },
        },
      },
    ],
  },
})
