import { convert, readServers } from "mcpwire";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type AnyTarget, type Config, pretty, TARGETS } from "../config.ts";
import { CopyButton, Note, Notes, Select } from "../controls.tsx";
import { asCurl, asJson, asPython, asTypeScript, asWorker } from "./snippets.ts";

const FORMATS = {
  json: "JSON",
  curl: "curl",
  python: "Python",
  typescript: "TypeScript",
  worker: "A ready worker",
};
const REQUEST_WRITERS = { curl: asCurl, python: asPython, typescript: asTypeScript };

export function ConvertPanel({
  config,
  onAdopt,
}: {
  config: Config;
  onAdopt(config: Config): void;
}): JSX.Element {
  const [chosen, setChosen] = useState<AnyTarget>("oci");
  const [format, setFormat] = useState<keyof typeof FORMATS>("json");
  // Consent to widen is for one config and one provider, and lapses when either changes.
  const [consent, setConsent] = useState({ about: "", labels: [] as string[] });
  const { text, target: from } = config;
  const to = format === "worker" ? "relay" : chosen;
  const about = JSON.stringify([text, from, to]);
  const allow_widening = consent.about === about ? consent.labels : [];

  const {
    body,
    headers = {},
    diagnostics,
  } = useMemo(() => convert(text, { from, to, allow_widening }), [about, consent]);
  const { servers } = useMemo(() => readServers(text, { target: from }), [text, from]);
  const widened = servers
    .map(({ server }) => server.server_label)
    .filter((label) =>
      diagnostics.some(
        ({ code, message }) => code === "access-widened" && message.startsWith(`\`${label}\``),
      ),
    );
  const toggle = (label: string) =>
    setConsent({
      about,
      labels: allow_widening.includes(label)
        ? allow_widening.filter((other) => other !== label)
        : [...allow_widening, label],
    });

  function write(body: object): string {
    if (format === "json") return asJson(body);
    return to === "relay" || format === "worker"
      ? asWorker(body)
      : REQUEST_WRITERS[format]({ target: to, body, headers });
  }
  const snippet = body && write(body);

  return (
    <>
      <div class="bar">
        <Select
          label="Convert to"
          value={to}
          options={TARGETS}
          onChange={(target) => {
            setChosen(target);
            if (format === "worker") setFormat("json");
          }}
        />
        <Select label="As" value={format} options={FORMATS} onChange={setFormat} />
        {snippet && <CopyButton text={snippet} />}
        {body && (
          <button type="button" onClick={() => onAdopt({ text: `${pretty(body)}\n`, target: to })}>
            Edit this
          </button>
        )}
      </div>
      {servers.length === 0 && !body ? (
        <p class="quiet">
          When the config has a server and no errors, it appears here for {TARGETS[to]}, with all that is lost
          on the way.
        </p>
      ) : (
        <Notes diagnostics={diagnostics} />
      )}
      {body && diagnostics.length === 0 && <Note tone="ok">Nothing is lost.</Note>}
      {widened.map((label) => (
        <label key={label} class="choice">
          <input type="checkbox" checked={allow_widening.includes(label)} onChange={() => toggle(label)} />
          Let the model do more with <code>{label}</code> than the original allows
        </label>
      ))}
      {snippet && <pre class="snippet">{snippet}</pre>}
      {format === "json" &&
        Object.entries(headers).map(([name, value]) => (
          <p key={name} class="quiet">
            Send it with the header{" "}
            <code>
              {name}: {value}
            </code>
            .
          </p>
        ))}
    </>
  );
}
