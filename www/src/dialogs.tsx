import { check, redact, type Server } from "mcpwire";
import type { ComponentChildren, JSX, TargetedSubmitEvent } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Config, isUnreadable, messageOf, TARGETS } from "./config.ts";
import { Alert, CopyButton, Note, Select, TextField } from "./controls.tsx";
import { addServer, canAsk } from "./editor/rewrite.ts";
import { shareLink } from "./share.ts";

interface Props {
  config: Config;
  onClose(): void;
}

function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby="dialog-title" onClose={onClose}>
      <h2 id="dialog-title">{title}</h2>
      {children}
      <button type="button" class="close" onClick={() => dialog.current?.close()}>
        Close
      </button>
    </dialog>
  );
}

export function ShareDialog({ config, onClose }: Props): JSX.Element {
  const link = shareLink(config);
  return (
    <Dialog title="Share this config" onClose={onClose}>
      {isUnreadable(check(config.text).diagnostics) ? (
        <Note tone="error">Fix the JSON first. In broken text, secrets cannot be found reliably.</Note>
      ) : (
        <>
          <p class="quiet">
            The link holds the config below, with its credentials masked and its prompts as written. Nothing
            is uploaded.
          </p>
          <div class="bar">
            <label class="field wide">
              Link
              <input readOnly value={link} onFocus={(event) => event.currentTarget.select()} />
            </label>
            <CopyButton text={link} />
          </div>
          <pre>{redact(config.text)}</pre>
        </>
      )}
    </Dialog>
  );
}

const APPROVALS = { always: "Ask me before each call", never: "Run without asking" };

export function AddServerDialog({
  config,
  onChange,
  onClose,
}: Props & { onChange(text: string): void }): JSX.Element {
  const asks = canAsk(config.target);
  const [form, setForm] = useState({ name: "", url: "", variable: "", tools: "" });
  const [approval, setApproval] = useState<keyof typeof APPROVALS>(asks ? "always" : "never");
  const [problem, setProblem] = useState<string>();
  const bind = (key: keyof typeof form) => ({
    value: form[key],
    onInput: (value: string) => setForm({ ...form, [key]: value }),
  });

  function submit(event: TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const tools = form.tools.split(/[\s,]+/).filter(Boolean);
    const server: Server = {
      server_label: form.name.trim(),
      server_url: form.url.trim(),
      require_approval: approval,
    };
    if (form.variable.trim()) server.authorization = { env: form.variable.trim() };
    if (tools.length > 0) server.allowed_tools = tools;
    try {
      onChange(addServer(config, server));
      // Closing, unlike unmounting, gives the focus back.
      event.currentTarget.closest("dialog")?.close();
    } catch (error) {
      setProblem(messageOf(error));
    }
  }

  return (
    <Dialog title="Add a server" onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <TextField label="Name" placeholder="docs" required {...bind("name")} />
        <TextField label="URL" placeholder="https://mcp.example.com/mcp" required {...bind("url")} />
        <TextField
          label="Environment variable that holds its token (optional)"
          placeholder="DOCS_TOKEN"
          {...bind("variable")}
        />
        <TextField label="Only these tools (optional)" placeholder="search, fetch" {...bind("tools")} />
        {asks ? (
          <Select
            label="When the model calls a tool"
            value={approval}
            options={APPROVALS}
            onChange={setApproval}
          />
        ) : (
          <Note tone="warning">
            {TARGETS[config.target]} cannot ask first, so its tools will run unasked.
          </Note>
        )}
        <Alert problem={problem} />
        <button type="submit" class="primary">
          Add
        </button>
      </form>
    </Dialog>
  );
}
