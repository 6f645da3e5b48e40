import { check, type Diagnostic, type Edit, fix, type Range } from "mcpwire";
import type { JSX } from "preact";
import { type AnyTarget, type Config, isDesktopFile, type ProbedConfig, pretty, TARGETS } from "../config.ts";
import { Note, Notes, Prose } from "../controls.tsx";
import { useConversion } from "../convert/use-conversion.tsx";

const MOST_SHOWN = 100;

interface Props {
  config: ProbedConfig;
  diagnostics: Diagnostic[];
  onChange(config: Config): void;
  onJump(range: Range): void;
}

function applyEdits(text: string, edits: Edit[]): string {
  return edits.reduceRight(
    (edited, { range, text }) => edited.slice(0, range.start) + text + edited.slice(range.end),
    text,
  );
}

export function Problems({ config, diagnostics, onChange, onJump }: Props): JSX.Element {
  const { text, target } = config;
  if (isDesktopFile(diagnostics))
    return (
      <div class="problems">
        <ConversionOffer config={config} onChange={onChange} />
      </div>
    );
  // Fixing another dialect key by key would leave it valid in neither.
  const detected = diagnostics.some(({ severity }) => severity === "error") ? check(text) : undefined;
  const other = detected?.ok && detected.target !== target ? detected.target : undefined;
  const setText = (text: string) => onChange({ text, target });
  const { length } = diagnostics;
  return (
    <div class="problems">
      {other && <ConversionOffer config={config} from={other} onChange={onChange} />}
      <div class="bar">
        <h2 aria-live="polite">
          {length === 0 ? `No problems for ${TARGETS[target]}` : `${length} problem${length > 1 ? "s" : ""}`}
        </h2>
        {!other && diagnostics.some((found) => found.fix?.safe) && (
          <button type="button" class="primary" onClick={() => setText(fix(text, { target }).text)}>
            Fix all that is safe
          </button>
        )}
      </div>
      {diagnostics.slice(0, MOST_SHOWN).map(({ severity, message, range, fix }, index) => (
        <Note key={index} tone={severity}>
          <button type="button" class="jump" onClick={() => range && onJump(range)}>
            <Prose text={message} />{" "}
            <span class="quiet">line {text.slice(0, range?.start).split("\n").length}</span>
          </button>
          {fix && (
            <button type="button" class="small" onClick={() => setText(applyEdits(text, fix.edits))}>
              <Prose text={fix.title} />
            </button>
          )}
        </Note>
      ))}
    </div>
  );
}

/** For a config that is valid for another provider or, with no `from`, for a desktop client. */
function ConversionOffer({
  config,
  from,
  onChange,
}: Pick<Props, "config" | "onChange"> & { from?: AnyTarget }): JSX.Element {
  const { text, target } = config;
  const [{ body, diagnostics }, choices] = useConversion({ ...config, target: from ?? target }, target);
  return (
    <div class="offer">
      <h2 aria-live="polite">
        {from ? `This config is written for ${TARGETS[from]}` : "This is a desktop client's mcp.json"}
      </h2>
      <div class="bar">
        {from && (
          <button type="button" class="primary" onClick={() => onChange({ text, target: from })}>
            Switch to {TARGETS[from]}
          </button>
        )}
        <button
          type="button"
          class={from ? undefined : "primary"}
          disabled={!body}
          onClick={() => onChange({ text: `${pretty(body)}\n`, target })}
        >
          Convert it to {TARGETS[target]}
        </button>
      </div>
      {choices}
      <Notes diagnostics={diagnostics} />
    </div>
  );
}
