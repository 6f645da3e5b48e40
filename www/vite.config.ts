import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  define: { LOCAL: "undefined" },
  build: { chunkSizeWarningLimit: 800 },
});
