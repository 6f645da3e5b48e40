import { convert, readServers, type Server } from "mcpwire";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { type ProbedConfig, pretty } from "./config.ts";
import { Note, Notes, Select, TextField } from "./controls.tsx";
import { local } from "./local.ts";
import { type Connection, RelayForm } from "./relay-form.tsx";
import { Timeline } from "./timeline.tsx";
import { useRun } from "./use-run.ts";

export function RunPanel({ config }: { config: ProbedConfig }): JSX.Element {
  const [relay, setRelay] = useState<Connection>();
  const [typedModel, setModel] = useState("");
  const [prompt, setPrompt] = useState(
    local?.usesOpenAi ? "What is the repository modelcontextprotocol/servers for?" : "Look up customer 123",
  );
  const [watched, start] = useRun();
  const sendButton = useRef<HTMLButtonElement>(null);
  const { text, target, listings } = config;
  const read = useMemo(() => readServers(text, { target, listings }), [config]);

  const servers = read.servers.map(({ server }) => server);
  const onRelay = (server: Server) =>
    relay?.servers.find(({ server_label }) => server_label === server.server_label);
  const model = !relay?.models || relay.models.includes(typedModel) ? typedModel : (relay.models[0] ?? "");
  const canSend = relay !== undefined && read.ok && !watched?.stop;

  function send(event: Event): void {
    event.preventDefault();
    // Only labels and narrowing leave the page: the relay has the URLs and credentials.
    const tools = servers.filter(onRelay).map(({ server_label, allowed_tools, require_approval }) => ({
      type: "mcp",
      server_label,
      allowed_tools,
      require_approval,
    }));
    if (canSend) void start(`${relay.url}/v1/responses`, relay.token, { model, input: prompt, tools });
  }

  /** For a button that goes away when it is pressed. */
  function keepingFocus(action: () => void): void {
    action();
    sendButton.current?.focus({ preventScroll: true });
  }

  function decide(id: string): ComponentChildren {
    const { question, answers } = watched ?? {};
    if (question?.id === id)
      return <Question onAnswer={(approve) => keepingFocus(() => question.answer(approve))} />;
    return (
      answers?.has(id) && <p class="quiet">{answers.get(id) ? "You approved this." : "You denied this."}</p>
    );
  }

  return (
    <>
      <RelayForm relay={relay} onChange={setRelay} />
      <p class="quiet">
        {local?.isScripted &&
          relay?.url === local.relayUrl &&
          "The relay and the MCP server are real. The model is a demo script that knows “Look up customer 123”, “Roll 2d6” and “Move customer 123 to enterprise”. "}
        Each prompt starts a new conversation.
      </p>
      {!read.ok && <Notes diagnostics={read.diagnostics.filter(({ severity }) => severity === "error")} />}
      {relay &&
        servers.map((server) => {
          const held = onRelay(server);
          if (!held) return <MissingServer key={server.server_label} server={server} />;
          return server.require_approval !== "always" && <RelayAsks key={server.server_label} {...held} />;
        })}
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
        <button type="submit" class="primary" ref={sendButton} aria-disabled={!canSend}>
          Send
        </button>
        {watched?.stop && (
          <button type="button" onClick={() => keepingFocus(() => watched.stop?.())}>
            Stop
          </button>
        )}
      </form>
      {watched && <Timeline snapshot={watched.snapshot} durations={watched.durations} decide={decide} />}
    </>
  );
}

function Question({ onAnswer }: { onAnswer(approve: boolean): void }): JSX.Element {
  const buttons = useRef<HTMLFieldSetElement>(null);
  useEffect(() => {
    // The group takes the focus, not Approve, which a second Enter would press.
    if (buttons.current?.closest("[role=tabpanel]")?.contains(document.activeElement))
      buttons.current.focus();
  }, []);
  return (
    <fieldset class="bar question" aria-label="May this call run?" tabIndex={-1} ref={buttons}>
      <button type="button" class="primary" onClick={() => onAnswer(true)}>
        Approve
      </button>
      <button type="button" onClick={() => onAnswer(false)}>
        Deny
      </button>
    </fieldset>
  );
}

function RelayAsks({ server_label, require_approval }: Connection["servers"][number]): JSX.Element | null {
  if (require_approval === "never") return null;
  const exempt = typeof require_approval === "object" ? require_approval?.never : undefined;
  const names = exempt?.tool_names?.join(", ") ?? (exempt?.read_only && "the read-only ones");
  return (
    <Note tone="info" label="relay">
      Whatever this config says, the relay asks before each tool of <code>{server_label}</code>
      {names && ` but ${names}`}.
    </Note>
  );
}

function MissingServer({ server }: { server: Server }): JSX.Element {
  const entry = convert({ type: "mcp", ...server }, { to: "relay" }).body?.servers?.[0];
  return (
    <Note tone="warning" label="missing">
      The relay has no server labelled <code>{server.server_label}</code>, so it is left out. Add it to{" "}
      <code>servers</code> in the relay's config{entry ? ":" : "."}
      {entry && <pre>{pretty(entry)}</pre>}
    </Note>
  );
}
