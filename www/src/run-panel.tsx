import { convert, readServers, type Server } from "mcpwire";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { type Config, messageOf, pretty } from "./config.ts";
import { Note, Notes, Prose, Select, TextField } from "./controls.tsx";
import { local } from "./local.ts";
import { Timeline } from "./timeline.tsx";
import { useRun } from "./use-run.ts";

/** A relay that has answered `GET /v1/relay`. */
interface Connection {
  url: string;
  token: string;
  models: string[] | null;
  servers: { server_label: string }[];
}

export function RunPanel({ config }: { config: Config }): JSX.Element {
  const [relay, setRelay] = useState<Connection>();
  const [typedModel, setModel] = useState("");
  const [prompt, setPrompt] = useState(
    local?.usesOpenAi ? "What is the repository modelcontextprotocol/servers for?" : "Look up customer 123",
  );
  const [watched, start] = useRun();
  const read = useMemo(() => readServers(config.text, { target: config.target }), [config]);

  const servers = read.servers.map(({ server }) => server);
  const isKnown = (server: Server) =>
    relay?.servers.some(({ server_label }) => server_label === server.server_label);
  const model = !relay?.models || relay.models.includes(typedModel) ? typedModel : (relay.models[0] ?? "");

  function send(event: Event): void {
    event.preventDefault();
    // Only labels and narrowing leave the page: the relay has the URLs and credentials.
    const tools = servers.filter(isKnown).map(({ server_label, allowed_tools, require_approval }) => ({
      type: "mcp",
      server_label,
      allowed_tools,
      require_approval,
    }));
    if (relay) void start(`${relay.url}/v1/responses`, relay.token, { model, input: prompt, tools });
  }

  function decide(id: string): ComponentChildren {
    const { question, answers } = watched ?? {};
    if (question?.id !== id)
      return (
        answers?.has(id) && <p class="quiet">{answers.get(id) ? "You approved this." : "You denied this."}</p>
      );
    return (
      <div class="bar">
        <button type="button" class="primary" onClick={() => question.answer(true)}>
          Approve
        </button>
        <button type="button" onClick={() => question.answer(false)}>
          Deny
        </button>
      </div>
    );
  }

  return (
    <>
      <RelayForm relay={relay} onChange={setRelay} />
      {local?.isScripted && relay?.url === local.relayUrl && (
        <p class="quiet">
          The relay and the MCP server are real. The model is a demo script that knows “Look up customer 123”,
          “Roll 2d6” and “Move customer 123 to enterprise”.
        </p>
      )}
      {!read.ok && <Notes diagnostics={read.diagnostics.filter(({ severity }) => severity === "error")} />}
      {relay &&
        servers
          .filter((server) => !isKnown(server))
          .map((server) => <MissingServer key={server.server_label} server={server} />)}
      <form class="bar" onSubmit={send}>
        {relay?.models ? (
          <Select
            label="Model"
            value={model}
            options={Object.fromEntries(relay.models.map((name) => [name, name]))}
            onChange={setModel}
          />
        ) : (
          <TextField label="Model" required value={model} onInput={setModel} />
        )}
        <TextField label="Prompt" required value={prompt} onInput={setPrompt} />
        <button type="submit" class="primary" disabled={!relay || !read.ok || watched?.stop !== undefined}>
          Send
        </button>
        {watched?.stop && (
          <button type="button" onClick={watched.stop}>
            Stop
          </button>
        )}
      </form>
      {watched && <Timeline snapshot={watched.snapshot} durations={watched.durations} decide={decide} />}
    </>
  );
}

function RelayForm({
  relay,
  onChange,
}: {
  relay: Connection | undefined;
  onChange(relay: Connection | undefined): void;
}): JSX.Element {
  const [address, setAddress] = useState(local?.relayUrl ?? "");
  const [token, setToken] = useState(local?.token ?? "");
  const [problem, setProblem] = useState<string>();

  async function connect(event?: Event): Promise<void> {
    event?.preventDefault();
    const url = address.trim().replace(/(\/v1)?\/*$/, "");
    try {
      const reply = await fetch(new URL(`${url}/v1/relay`), {
        headers: { authorization: `Bearer ${token.trim()}` },
      });
      const body = await reply.json();
      if (!Array.isArray(body.servers))
        throw new Error(body.error?.message ?? "This is not an mcpwire relay.");
      setProblem(undefined);
      onChange({ ...body, url, token: token.trim() });
    } catch (error) {
      const unreachable = `The relay cannot be reached. Check its URL, and that \`${location.origin}\` is in its \`origins\`.`;
      setProblem(error instanceof TypeError || error instanceof SyntaxError ? unreachable : messageOf(error));
      onChange(undefined);
    }
  }

  useEffect(() => {
    if (local) void connect();
  }, []);

  return (
    <details open={!local || problem !== undefined}>
      <summary>Relay: {relay ? relay.url : "not connected"}</summary>
      <form class="bar" onSubmit={connect}>
        <TextField
          label="Relay URL"
          placeholder="https://relay.example.com"
          required
          value={address}
          onInput={setAddress}
        />
        <TextField label="Relay token" isSecret value={token} onInput={setToken} />
        <button type="submit">Connect</button>
      </form>
      <div role="alert">
        {problem && (
          <Note tone="error">
            <Prose text={problem} />
          </Note>
        )}
      </div>
    </details>
  );
}

function MissingServer({ server }: { server: Server }): JSX.Element {
  const { body } = convert({ type: "mcp", ...server }, { to: "relay" });
  const entry = body && "servers" in body && Array.isArray(body.servers) ? body.servers[0] : undefined;
  return (
    <Note tone="warning" label="missing">
      The relay has no server labelled <code>{server.server_label}</code>, so it is left out. Add it to{" "}
      <code>servers</code> in the relay's config{entry ? ":" : "."}
      {entry && <pre>{pretty(entry)}</pre>}
    </Note>
  );
}
