// The built page. It holds nothing of the user's, so it needs no token.

import { readFile } from "node:fs/promises";

const TYPES: Record<string, string> = {
  html: "text/html; charset=utf-8",
  js: "text/javascript",
  css: "text/css",
  wasm: "application/wasm",
};

export async function servePage(request: Request): Promise<Response> {
  const { pathname } = new URL(request.url);
  const asset = /^\/assets\/(\w[\w.-]*\.(js|css|wasm))$/.exec(pathname);
  const [, name, extension = "html"] = asset ?? [];
  if (!name && pathname !== "/") return new Response(null, { status: 404 });
  // The package has each wasm once.
  const path =
    extension === "wasm" ? `generated/${name}` : `playground/page/${name ? `assets/${name}` : "index.html"}`;
  const bytes = await readFile(new URL(`../../${path}`, import.meta.url)).catch(() => undefined);
  if (!bytes) return new Response(null, { status: 404 });
  const headers = {
    "content-type": TYPES[extension] ?? "",
    "content-security-policy": "frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
  };
  return new Response(name ? bytes : bytes.toString().replace("<html", "<html data-backend"), { headers });
}
