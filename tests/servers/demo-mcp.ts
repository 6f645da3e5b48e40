// A real MCP server on the official SDK, in both protocol eras, with invented data.

import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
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
  const customers = new Map([["123", { name: "Example Customer", plan: "pro" }]]);
  const calls: string[] = [];
  const answer = (tool: string, value: unknown) => {
    calls.push(tool);
    return {
      content: [{ type: "text" as const, text: JSON.stringify(value ?? "There is no such customer.") }],
      isError: value === undefined,
    };
  };

  const handle = toNodeHandler(
    createMcpHandler(() => {
      const server = new McpServer({ name: "mcpwire-demo", version: "1.0.0" });
      const annotations = { readOnlyHint: true };
      server.registerTool(
        "get_customer",
        {
          description: "Look up a customer by id.",
          inputSchema: z.object({ customer_id: z.string() }),
          annotations,
        },
        ({ customer_id }) => answer("get_customer", customers.get(customer_id)),
      );
      const count = z.number().int().min(1).max(100);
      server.registerTool(
        "roll_dice",
        { description: "Roll some dice.", inputSchema: z.object({ dice: count, sides: count }), annotations },
        ({ dice, sides }) =>
          answer(
            "roll_dice",
            Array.from({ length: dice }, () => 1 + Math.floor(Math.random() * sides)),
          ),
      );
      server.registerTool(
        "change_plan",
        {
          description: "Move a customer to another plan.",
          inputSchema: z.object({ customer_id: z.string(), plan: z.enum(["free", "pro", "enterprise"]) }),
        },
        ({ customer_id, plan }) => {
          const customer = customers.get(customer_id);
          return answer("change_plan", customer && Object.assign(customer, { plan }));
        },
      );
      return server;
    }),
  );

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
