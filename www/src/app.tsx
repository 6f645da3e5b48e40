import { check } from "mcpwire";
import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Config, TARGETS } from "./config.ts";
import { Select } from "./controls.tsx";
import { ConvertPanel } from "./convert/panel.tsx";
import { AddServerDialog, ShareDialog } from "./dialogs.tsx";
import { Editor, type EditorHandle } from "./editor/editor.tsx";
import { Problems } from "./editor/problems.tsx";
import { EXAMPLES, FIRST_EXAMPLE } from "./examples.ts";
import { InspectPanel } from "./inspect-panel.tsx";
import { local } from "./local.ts";
import { ProbePanel } from "./probe-panel.tsx";
import { RunPanel } from "./run-panel.tsx";
import { sharedConfig } from "./share.ts";
import { Tabs } from "./tabs.tsx";

export function App(): JSX.Element {
  const [config, setConfig] = useState<Config>(() => sharedConfig() ?? FIRST_EXAMPLE);
  const [dialog, setDialog] = useState<"add" | "share">();
  const editor = useRef<EditorHandle>(null);
  const { text, target } = config;
  const { diagnostics } = useMemo(() => check(text, { target }), [text, target]);
  const setText = (text: string) => setConfig(({ target }) => ({ text, target }));

  useEffect(() => {
    const follow = () => setConfig((current) => sharedConfig() ?? current);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);

  return (
    <>
      <header>
        <h1>
          mcpwire <span>playground</span>
        </h1>
        {local?.isScripted && <p class="tag info">Demo: the model is a script</p>}
        <button type="button" onClick={() => setDialog("share")}>
          Share
        </button>
      </header>
      <main>
        <section class="config" aria-label="Config">
          <div class="bar">
            <Select
              label="Provider"
              value={target}
              options={TARGETS}
              onChange={(target) => setConfig({ text, target })}
            />
            <ExamplePicker onPick={setConfig} />
            <button type="button" onClick={() => setDialog("add")}>
              Add a server
            </button>
          </div>
          <Editor handle={editor} config={config} diagnostics={diagnostics} onChange={setText} />
          <Problems
            config={config}
            diagnostics={diagnostics}
            onChange={setText}
            onJump={(range) => editor.current?.select(range)}
          />
        </section>
        <Tabs
          panels={{
            Convert: <ConvertPanel config={config} onAdopt={setConfig} />,
            Probe: <ProbePanel config={config} onChange={setText} />,
            Run: <RunPanel config={config} />,
            Inspect: <InspectPanel />,
          }}
        />
      </main>
      {dialog === "add" && (
        <AddServerDialog config={config} onChange={setText} onClose={() => setDialog(undefined)} />
      )}
      {dialog === "share" && <ShareDialog config={config} onClose={() => setDialog(undefined)} />}
    </>
  );
}

function ExamplePicker({ onPick }: { onPick(config: Config): void }): JSX.Element {
  const [name, setName] = useState("");
  const pick = (picked: string) => {
    const example = Object.values(EXAMPLES)
      .flat()
      .find((each) => each.name === picked);
    setName(picked);
    if (example) onPick(example);
  };
  return (
    <div class="field">
      <label for="example">Example</label>
      <select id="example" value={name} onChange={(event) => pick(event.currentTarget.value)}>
        <option value="">Choose…</option>
        {Object.entries(EXAMPLES).map(([group, examples]) => (
          <optgroup key={group} label={group}>
            {examples.map((example) => (
              <option key={example.name} value={example.name}>
                {example.name}
              </option>
            ))}
          </optgroup>
        ))}
      </select>
    </div>
  );
}
