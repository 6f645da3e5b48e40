// `serve`: the relay on Node.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { check, type Lock, type RelayConfig } from "../entries/config.node.js";
import { type Command, onlyOne, wholeNumber } from "./command.js";
import { parseJson, printFrames, readInput, readJson } from "./io.js";
import { toListener } from "./node-http.js";

export const serveCommand: Command = {
  summary: "Run the relay on Node, with secrets from the environment and its state in memory.",
  operands: "FILE",
  options: {
    port: { value: "PORT", help: "The port to listen on (default: 8787)" },
    host: { value: "HOST", help: "The address to listen on (default: 127.0.0.1)" },
    lock: { value: "FILE", help: "A lock to enforce" },
  },
  example: "mcpwire serve relay.json",
  async run(operands, flags) {
    const input = await readInput(onlyOne(operands));
    const lock = await readJson<Lock>(flags.one("lock"));
    const { ok, diagnostics } = check(input.text, { target: "relay", lock });
    printFrames(process.stderr, input, diagnostics);
    if (!ok) return false;

    // Loaded here, so that the other commands do not pay for its wasm.
    const { createRelay } = await import("../entries/worker.node.js");
    const relay = createRelay({ ...parseJson<RelayConfig>(input), ...(lock && { lock }) });
    const server = createServer(toListener((request) => relay.fetch(request, process.env)));
    await once(
      server.listen(wholeNumber(flags, "port") ?? 8787, flags.one("host") ?? "127.0.0.1"),
      "listening",
    );
    const { address, family, port } = server.address() as AddressInfo;
    console.error(`The relay is listening on http://${family === "IPv6" ? `[${address}]` : address}:${port}`);
    return true;
  },
};
