import { convert, type Diagnostic, type Edit, fix, type Range } from "mcpwire";
import type { JSX } from "preact";
import { type Config, pretty, TARGETS } from "../config.ts";
import { Note, Notes, Prose } from "../controls.tsx";

const MOST_SHOWN = 100;

interface Props {
  config: Config;
  diagnostics: Diagnostic[];
  onChange(text: string): void;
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
  if (diagnostics.some(({ code }) => code === "desktop-config"))
    return <ImportOffer config={config} onChange={onChange} />;
  const { length } = diagnostics;
  return (
    <div class="problems">
      <div class="bar">
        <h2 aria-live="polite">
          {length === 0 ? `No problems for ${TARGETS[target]}` : `${length} problem${length > 1 ? "s" : ""}`}
        </h2>
        {diagnostics.some((found) => found.fix?.safe) && (
          <button type="button" class="primary" onClick={() => onChange(fix(text, { target }).text)}>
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
            <button type="button" class="small" onClick={() => onChange(applyEdits(text, fix.edits))}>
              <Prose text={fix.title} />
            </button>
          )}
        </Note>
      ))}
    </div>
  );
}

function ImportOffer({
  config: { text, target },
  onChange,
}: Pick<Props, "config" | "onChange">): JSX.Element {
  const { body, diagnostics } = convert(text, { to: target });
  return (
    <div class="problems">
      <div class="bar">
        <h2 aria-live="polite">This is a desktop client's mcp.json</h2>
        <button type="button" class="primary" disabled={!body} onClick={() => onChange(`${pretty(body)}\n`)}>
          Convert it to {TARGETS[target]}
        </button>
      </div>
      <Notes diagnostics={diagnostics} />
    </div>
  );
}
