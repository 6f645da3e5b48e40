import { readServers } from "mcpwire";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type AnyTarget, type Config, type ProbedConfig, pretty, TARGETS } from "../config.ts";
import { CopyButton, Note, Notes, Select } from "../controls.tsx";
import { asCurl, asJson, asPython, asTypeScript, asWorker } from "./snippets.ts";
import { useConversion } from "./use-conversion.tsx";

const FORMATS = {
  json: "JSON",
  curl: "curl",
  python: "Python",
  typescript: "TypeScript",
  worker: "A ready worker",
};
const REQUEST_WRITERS = { curl: asCurl, python: asPython, typescript: asTypeScript };

interface Props {
  config: ProbedConfig;
  onAdopt(config: Config): void;
}

export function ConvertPanel({ config, onAdopt }: Props): JSX.Element {
  const [provider, setProvider] = useState<Exclude<AnyTarget, "relay">>("oci");
  const [isRelay, setIsRelay] = useState(false);
  const [format, setFormat] = useState<keyof typeof FORMATS>("json");
  const to = isRelay ? "relay" : provider;
  const [{ body, headers = {}, diagnostics }, choices] = useConversion(config, to);
  const { servers } = useMemo(() => readServers(config.text, { target: config.target }), [config]);

  // A worker is only for the relay, and a request only for a provider.
  function chooseTarget(target: AnyTarget): void {
    setIsRelay(target === "relay");
    if (target !== "relay") setProvider(target);
    if (target === "relay" || format === "worker") setFormat("json");
  }

  function chooseFormat(chosen: keyof typeof FORMATS): void {
    setFormat(chosen);
    if (chosen !== "json") setIsRelay(chosen === "worker");
  }

  function write(body: object): string {
    if (format === "json") return asJson(body);
    return format === "worker"
      ? asWorker(body)
      : REQUEST_WRITERS[format]({ target: provider, body, headers });
  }
  const snippet = body && write(body);
  const changesVendor = to.split("-")[0] !== config.target.split("-")[0];

  return (
    <>
      <div class="bar">
        <Select label="Convert to" value={to} options={TARGETS} onChange={chooseTarget} />
        <Select label="As" value={format} options={FORMATS} onChange={chooseFormat} />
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
      {changesVendor && body && "model" in body && (
        <Note tone="info" label="kept">
          The model is still <code>{String(body.model)}</code>. Change it to one that {TARGETS[to]} has.
        </Note>
      )}
      {choices}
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
