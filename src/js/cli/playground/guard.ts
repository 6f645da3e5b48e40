// Who may use the back end. It dials anywhere and holds the user's keys, and any site can send requests to loopback.

import { createHash, timingSafeEqual } from "node:crypto";
import type { Handler } from "../../playground/backend.js";

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
const refusal = (status: number, message: string): Response =>
  Response.json({ error: { message } }, { status });

export function guarded(
  { port, token }: { port: number; token: string },
  page: Handler,
  api: Handler,
): Handler {
  const hosts = ["127.0.0.1", "localhost"].map((name) => new URL(`http://${name}:${port}`).host);
  return async (request) => {
    const [host, origin, authorization] = ["host", "origin", "authorization"].map((name) =>
      request.headers.get(name),
    );
    // A site can point its own name at loopback, and would then be the same origin.
    if (!host || !hosts.includes(host))
      return refusal(403, "The playground answers only at its own address.");
    if (!new URL(request.url).pathname.startsWith("/api/")) return page(request);
    if (origin !== null && origin !== `http://${host}`)
      return refusal(403, "The playground answers only its own page.");
    if (!timingSafeEqual(digest(authorization ?? ""), digest(`Bearer ${token}`)))
      return refusal(401, "Open the address that `mcpwire playground` printed. It holds this run's token.");
    const reply = await api(request);
    reply.headers.set("cache-control", "no-store");
    return reply;
  };
}
