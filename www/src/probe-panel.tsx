import { type Permission, type ProbeResult, permissions, probe, readServers, type Server } from "mcpwire";
import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { type Config, messageOf } from "./config.ts";
import { Note, Notes, Prose, TextField } from "./controls.tsx";
import { setPermissions } from "./editor/rewrite.ts";
import { local } from "./local.ts";

const LEVELS = ["hidden", "asks", "runs"] as const;
const EXAMPLE_URL = "https://crm.example.com/mcp";

interface Props {
  config: Config;
  onChange(text: string): void;
}

export function ProbePanel({ config, onChange }: Props): JSX.Element {
  const { servers } = useMemo(() => readServers(config.text, { target: config.target }), [config]);
  if (servers.length === 0)
    return (
      <p class="quiet">
        When the config has a server and no errors, you can connect to it here and see its tools.
      </p>
    );
  return (
    <>
      {servers.slice(0, 50).map(({ path, server }) => (
        // A result, and a secret that was typed in, belong to one address.
        <ServerProbe
          key={JSON.stringify([path, server.server_label, server.server_url])}
          path={path}
          server={server}
          config={config}
          onChange={onChange}
        />
      ))}
    </>
  );
}

function ServerProbe({
  path,
  server,
  config,
  onChange,
}: Props & { path: string; server: Server }): JSX.Element {
  const [env, setEnv] = useState<Record<string, string>>({});
  const [result, setResult] = useState<ProbeResult>();
  const [attempt, setAttempt] = useState<AbortController>();
  useEffect(() => () => attempt?.abort(), [attempt]);

  const { server_label, server_url, authorization, headers } = server;
  const demoUrl = server_url === EXAMPLE_URL ? local?.demoServerUrl : undefined;
  const secrets = demoUrl ? [] : [server_url, authorization, ...Object.values(headers ?? {})];
  const variables = new Set(
    secrets.flatMap((secret) => (secret && typeof secret === "object" ? [secret.env] : [])),
  );

  async function start(): Promise<void> {
    const controller = new AbortController();
    setAttempt(controller);
    const probed = demoUrl
      ? { ...server, server_url: demoUrl, authorization: undefined, headers: undefined }
      : server;
    const target = demoUrl || config.target === "relay" ? undefined : config.target;
    setResult(await probe(probed, { target, env, signal: controller.signal }).catch(() => undefined));
    setAttempt(undefined);
  }

  const isNews = ({ code, message }: ProbeResult["diagnostics"][number]) =>
    !(demoUrl && code === "unreachable-url") && !result?.steps.some(({ detail }) => detail === message);
  return (
    <article class="stack">
      <div class="bar">
        <h2>{server_label}</h2>
        <button type="button" class="primary" disabled={attempt !== undefined} onClick={start}>
          {attempt ? "Probing…" : demoUrl ? "Probe the demo server" : "Probe"}
        </button>
      </div>
      {demoUrl && (
        <p class="quiet">
          The example's address is made up, so the real MCP server that <code>npm start</code> runs stands in
          for it.
        </p>
      )}
      {[...variables].map((name) => (
        <TextField
          key={name}
          isSecret
          label={`Value of ${name} (kept only in this tab's memory)`}
          value={env[name] ?? ""}
          onInput={(value) => setEnv({ ...env, [name]: value })}
        />
      ))}
      <div aria-live="polite">
        {result?.steps.map(({ name, ok, detail }) => (
          <Note key={name} tone={ok ? "ok" : "error"} label={ok ? "ok" : "failed"}>
            <b class="step">{name}</b> <Prose text={detail} />
          </Note>
        ))}
        {result && <Notes diagnostics={result.diagnostics.filter(isNews)} />}
      </div>
      {result && result.tools.length > 0 && (
        <ToolTable
          path={path}
          label={server_label}
          tools={result.tools}
          config={config}
          onChange={onChange}
        />
      )}
    </article>
  );
}

function ToolTable({
  path,
  label,
  tools,
  config,
  onChange,
}: Props & { path: string; label: string; tools: ProbeResult["tools"] }): JSX.Element {
  const [problem, setProblem] = useState<string>();
  const read = readServers(config.text, { target: config.target, listings: { [label]: tools } });
  const server = read.servers.find((found) => found.path === path)?.server;
  const current = server ? permissions(server, tools) : [];

  function change(changed: Permission): void {
    try {
      onChange(
        setPermissions(
          config,
          path,
          label,
          current.map((each) => (each.name === changed.name ? changed : each)),
        ),
      );
      setProblem(undefined);
    } catch (error) {
      setProblem(`${messageOf(error)} The config is unchanged.`);
    }
  }

  return (
    <>
      <table>
        <thead>
          <tr>
            <th>Tool</th>
            <th>For the model</th>
          </tr>
        </thead>
        <tbody>
          {current.map(({ name, access }, index) => (
            <tr key={index}>
              <td>
                <code>{name}</code> <span class="quiet">{JSON.stringify(tools[index]).length} bytes</span>
                <p class="quiet">{tools[index]?.description}</p>
              </td>
              <td>
                <fieldset class="levels" aria-label={name} disabled={read.target === null}>
                  {LEVELS.map((level) => (
                    <button
                      key={level}
                      type="button"
                      aria-pressed={level === access}
                      onClick={() => change({ name, access: level })}
                    >
                      {level}
                    </button>
                  ))}
                </fieldset>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      <div role="alert">
        {problem && (
          <Note tone="error">
            <Prose text={problem} />
          </Note>
        )}
      </div>
    </>
  );
}
