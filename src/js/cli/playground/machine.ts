// What the playground takes from this machine: the user's file, its variables, and a model.

import type { Machine } from "../../playground/backend.js";
import { plan, type Values } from "../../playground/core.js";
import type { RelayConfig } from "../../types.js";
import type { Upstream } from "../../worker/types.js";
import { Misuse } from "../command.js";
import { readInput } from "../io.js";
import { relayConfigIn, variablesIn } from "../relay-config.js";

type Models = Pick<Machine, "upstreams" | "models" | "fallbacks">;

function valuesFor(config: unknown): Values {
  const pairs = variablesIn(config).map((name) => [name, process.env[name]?.trim()]);
  return Object.fromEntries(pairs.filter(([, value]) => value));
}

async function listedAt(baseUrl: string): Promise<string[]> {
  const listing = await fetch(`${baseUrl.replace(/\/$/, "")}/models`, { signal: AbortSignal.timeout(10_000) })
    .then((reply) => reply.json())
    .catch(() => undefined);
  if (listing?.data?.[0]?.id) return listing.data.map(({ id }: { id: string }) => id);
  throw new Misuse(
    "MCPWIRE_CHAT_URL lists no models. Check that it is running and ends in /v1, or set MCPWIRE_MODEL.",
  );
}

/** The first provider that the environment names. It is asked for any model. */
export async function modelsOfEnvironment(): Promise<Models> {
  const { MCPWIRE_CHAT_URL, MCPWIRE_MODEL, OPENAI_API_KEY, OPENAI_BASE_URL, ANTHROPIC_API_KEY } = process.env;
  const one = (upstream: Upstream, usual: string[]) => ({
    upstreams: [{ ...upstream, tool_loop: true }],
    models: MCPWIRE_MODEL ? [MCPWIRE_MODEL] : usual,
  });
  if (MCPWIRE_CHAT_URL) {
    const listed = MCPWIRE_MODEL ? [] : await listedAt(MCPWIRE_CHAT_URL);
    return one({ target: "chat-completions", base_url: MCPWIRE_CHAT_URL }, listed);
  }
  if (OPENAI_API_KEY) {
    const [api_key, base_url] = [{ env: "OPENAI_API_KEY" }, OPENAI_BASE_URL || undefined];
    return one({ target: "openai-responses", api_key, base_url }, ["gpt-5.4"]);
  }
  if (ANTHROPIC_API_KEY)
    return one({ target: "anthropic", api_key: { env: "ANTHROPIC_API_KEY" } }, ["claude-sonnet-5"]);
  return { upstreams: [], models: [] };
}

/** A relay's own upstreams, less those whose variables are not set. */
function modelsOfRelay({ upstream, upstreams, fallbacks }: Partial<RelayConfig>): Models | undefined {
  const all = upstreams ?? (upstream ? [upstream] : []);
  const usable = all.filter((each) => variablesIn(each).every((name) => process.env[name]?.trim()));
  if (usable.length === 0) return undefined;
  const listed = usable.flatMap(({ models }) => models ?? []);
  return {
    upstreams: usable.map((each) => ({ ...each, tool_loop: true })),
    models: process.env.MCPWIRE_MODEL ? [process.env.MCPWIRE_MODEL, ...listed] : listed,
    fallbacks: usable.length === all.length ? fallbacks : undefined,
  };
}

/** The file is read each time, so that saving it is how a user lends a variable to a new server. */
export async function machineOf(path: string | undefined): Promise<() => Promise<Machine>> {
  if (path === "-") throw new Misuse("Give a file's name. The playground does not read stdin.");
  const ofEnvironment = await modelsOfEnvironment();
  return async () => {
    const input = path === undefined ? undefined : await readInput(path);
    const planned = input && plan(input.text);
    const servers = planned?.servers.map(({ server }) => server) ?? [];
    const relay = input && planned?.target === "relay" ? relayConfigIn(input) : undefined;
    const own = relay && !process.env.MCPWIRE_CHAT_URL ? modelsOfRelay(relay) : undefined;
    const models = own
      ? { ...own, models: own.models.length > 0 ? own.models : ofEnvironment.models }
      : ofEnvironment;
    return {
      ...models,
      file: input && { name: input.name, text: input.text },
      lender: { servers, env: valuesFor(servers) },
      keys: valuesFor(models.upstreams),
    };
  };
}
