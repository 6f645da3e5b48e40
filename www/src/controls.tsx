// Small controls that several panels use.

import type { Diagnostic } from "mcpwire";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useId, useState } from "preact/hooks";
import { forThePage } from "./config.ts";

interface SelectProps<T extends string> {
  label: string;
  value: T;
  options: Record<T, string>;
  onChange(value: NoInfer<T>): void;
}

export function Select<T extends string>({ label, value, options, onChange }: SelectProps<T>): JSX.Element {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} value={value} onChange={(event) => onChange(event.currentTarget.value as T)}>
        {Object.entries<string>(options).map(([key, name]) => (
          <option key={key} value={key}>
            {name}
          </option>
        ))}
      </select>
    </div>
  );
}

interface TextFieldProps {
  label: string;
  value: string;
  placeholder?: string;
  required?: boolean;
  isSecret?: boolean;
  onInput(value: string): void;
}

export function TextField({ label, isSecret, onInput, ...rest }: TextFieldProps): JSX.Element {
  return (
    <label class="field wide">
      {label}
      <input
        {...rest}
        class={isSecret ? "secret" : undefined}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
    </label>
  );
}

export function CopyButton({ text }: { text: string }): JSX.Element {
  const [outcome, setOutcome] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(setOutcome, 2000);
    return () => clearTimeout(timer);
  }, [outcome]);
  const copy = async () => navigator.clipboard.writeText(text);
  return (
    <button
      type="button"
      aria-live="polite"
      onClick={() =>
        copy().then(
          () => setOutcome("Copied"),
          () => setOutcome("Select it to copy"),
        )
      }
    >
      {outcome ?? "Copy"}
    </button>
  );
}

/** A message, with what it puts in backticks shown as code. */
export function Prose({ text }: { text: string }): JSX.Element {
  return <>{text.split("`").map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece))}</>;
}

export function Note({
  tone,
  label = tone,
  children,
}: {
  tone: Diagnostic["severity"] | "ok";
  label?: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class="note">
      <span class={`tag ${tone}`}>{label}</span>
      <div>{children}</div>
    </div>
  );
}

/** A place that is always there, so that a screen reader announces what appears in it. */
export function Alert({ problem }: { problem: string | undefined }): JSX.Element {
  return (
    <div role="alert">
      {problem && (
        <Note tone="error">
          <Prose text={problem} />
        </Note>
      )}
    </div>
  );
}

export function Notes({ diagnostics }: { diagnostics: Diagnostic[] }): JSX.Element {
  const labels: Record<string, string> = {
    "access-widened": "widens",
    "setting-lost": "lost",
    "setting-changed": "changed",
  };
  const distinct = [...new Map(diagnostics.map((found) => [found.message, found])).values()];
  return (
    <>
      {distinct.slice(0, 50).map(({ code, severity, message }) => (
        <Note key={message} tone={severity} label={labels[code]}>
          <Prose text={forThePage(message)} />
        </Note>
      ))}
    </>
  );
}
