// One server: how it stands, and whatever it needs from the user.

import type { ComponentChildren, JSX } from "preact";
import { counted, forThePage } from "../common/config.ts";
import { Alert, Note, Prose, TextField } from "../common/controls.tsx";
import { hostsOf, isDemo } from "./address.ts";
import type { ServerState, Servers } from "./use-servers.ts";

function standing({ probed, isStale }: ServerState): [tone: string, words: string] {
  if (!probed) return ["", "not probed"];
  if (isStale) return ["warning", "stale"];
  if (probed.login === "needed") return ["warning", "wants a login"];
  return probed.steps.at(-1)?.ok ? ["ok", counted(probed.tools.length, "tool")] : ["error", "failed"];
}

interface Props {
  state: ServerState;
  /** In place of the step that failed. */
  children?: ComponentChildren;
}

export function ServerCard({ state, children }: Props): JSX.Element {
  const { server, probed, activity, unallowed } = state;
  const [tone, words] = standing(state);
  const failure =
    probed?.steps.find(({ ok }) => !ok)?.detail ??
    (probed?.steps.length === 0 && probed.diagnostics[0]?.message);
  const mayLogIn = probed?.login && server.oauth?.grant !== "client_credentials";

  function submit(event: Event): void {
    event.preventDefault();
    if (activity !== "Probing…") state.probe();
  }

  return (
    <section class="server" aria-label={`Server ${state.label}`}>
      <form class="stack" onSubmit={submit}>
        <div class="bar">
          <h2>
            {state.label}{" "}
            <span class="quiet">{isDemo(server) ? "the built-in demo" : hostsOf(server)[0]}</span>{" "}
            <span class={`tag ${tone}`} role="status">
              {activity ?? words}
            </span>
          </h2>
          {mayLogIn && probed.login === "connected" && (
            <button type="button" class="small" onClick={state.disconnect}>
              Disconnect
            </button>
          )}
          {mayLogIn && (
            <button type="button" class={probed.ok ? "small" : "small primary"} onClick={state.connect}>
              {probed.ok ? "Connect again" : "Connect"}
            </button>
          )}
          {unallowed.length === 0 && (
            <button type="submit" class="small">
              Probe
            </button>
          )}
        </div>
        {unallowed.length > 0 ? (
          <Note tone="warning" label="link">
            This config came from a link, with its own rules and instructions. If you allow it, your prompts,
            the model's calls and any value that you type for this server go to{" "}
            <b>{unallowed.join(" and ")}</b>.{" "}
            {state.lent.length > 0 && (
              <b>So does your {state.lent.join(" and ")}, without the rules of your file. </b>
            )}
            <button type="button" class="small" onClick={state.allow}>
              Allow
            </button>
          </Note>
        ) : (
          state.variables.map((name) => (
            <TextField
              key={name}
              isSecret
              label={`Value of ${name} (kept only in memory)`}
              value={state.typed[name] ?? ""}
              onInput={(value) => state.type(name, value)}
            />
          ))
        )}
        {state.isStale && <p class="quiet">Its credentials have changed since this probe. Probe it again.</p>}
        {!children && failure && !state.isStale && probed?.login !== "needed" && (
          <Note tone="error" label="failed">
            <Prose text={forThePage(failure)} />
          </Note>
        )}
      </form>
      <Alert problem={state.problem} />
      {children}
    </section>
  );
}

/** What the app's login would say of the user, for the pins that need it. */
export function IdentityFields({ servers: { plan, who, setWho } }: { servers: Servers }): JSX.Element | null {
  const sources = new Set(plan.rules.pinned_arguments?.flatMap(({ from }) => from ?? []));
  if (sources.size === 0) return null;
  const field = (source: string) => {
    const claim = source.replace(/^claims\./, "");
    const onInput = (value: string) =>
      setWho(
        source === "user" ? { ...who, user: value } : { ...who, claims: { ...who.claims, [claim]: value } },
      );
    const value = source === "user" ? who.user : String(who.claims[claim] ?? "");
    return <TextField key={source} label={`Logged in with ${source}`} value={value} onInput={onInput} />;
  };
  return <div class="bar">{[...sources].map(field)}</div>;
}
