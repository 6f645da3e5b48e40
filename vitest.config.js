import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["tests/**/*.test.js"],
    testTimeout: 60_000,
    hookTimeout: 300_000,
    maxWorkers: 2,
    // The package is tested as Node loads it, not as Vite would transform it.
    server: { deps: { external: [/\/dist\//] } },
  },
});
