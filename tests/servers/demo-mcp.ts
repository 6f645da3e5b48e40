// The playground's demo server, over HTTP.

import { toNodeHandler } from "@modelcontextprotocol/node";
import { createCrm } from "#dist/playground/demo/crm.js";
import { type Listening, listen } from "./listen.ts";

interface Options {
  /** The bearer token that it demands, if any. */
  token?: string;
  /** Pages that may call it. */
  origins?: string[];
}

export interface DemoMcp extends Listening {
  /** The name of each tool that has run. */
  calls: string[];
}

export async function startDemoMcp({ token, origins = [] }: Options = {}): Promise<DemoMcp> {
  const calls: string[] = [];
  const handle = toNodeHandler(createCrm((tool) => calls.push(tool)));
  const server = await listen((request, response) => {
    const { origin, authorization } = request.headers;
    if (origin !== undefined) {
      if (!origins.includes(origin)) return response.writeHead(403).end();
      response.setHeader("access-control-allow-origin", origin);
      response.setHeader(
        "access-control-allow-headers",
        request.headers["access-control-request-headers"] ?? "*",
      );
    }
    if (request.method === "OPTIONS") return response.writeHead(204).end();
    if (token && authorization !== `Bearer ${token}`) {
      return response.writeHead(401, { "www-authenticate": 'Bearer error="invalid_token"' }).end();
    }
    return handle(request, response);
  });
  return { ...server, url: `${server.url}/mcp`, calls };
}
