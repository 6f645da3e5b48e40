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
import { useProbes } from "./use-probes.ts";

const ALL_EXAMPLES = Object.values(EXAMPLES).flat();

export function App(): JSX.Element {
  const [config, setConfig] = useState<Config>(() => sharedConfig() ?? FIRST_EXAMPLE);
  const [dialog, setDialog] = useState<"add" | "share">();
  const editor = useRef<EditorHandle>(null);
  const { text, target } = config;
  const probes = useProbes(config);
  const { listings } = probes;
  const probed = useMemo(() => ({ text, target, listings }), [text, target, listings]);
  const { diagnostics } = useMemo(() => check(text, { target, listings }), [probed]);
  const setText = (text: string) => setConfig(({ target }) => ({ text, target }));
  const example = ALL_EXAMPLES.find((each) => each.text === text && each.target === target);

  // Nothing is stored, so a reload would lose the edits.
  useEffect(() => {
    if (example || text === sharedConfig()?.text) return;
    const warn = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [example, text]);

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
            <ExamplePicker name={example?.name ?? ""} onPick={setConfig} />
            <button type="button" onClick={() => setDialog("add")}>
              Add a server
            </button>
          </div>
          <Editor handle={editor} config={config} diagnostics={diagnostics} onChange={setText} />
          <Problems
            config={probed}
            diagnostics={diagnostics}
            onChange={(changed) => {
              setConfig(changed);
              // The button that was pressed goes away, and undo should work at once.
              editor.current?.focus();
            }}
            onJump={(range) => editor.current?.select(range)}
          />
        </section>
        <Tabs
          panels={{
            Convert: <ConvertPanel config={probed} onAdopt={setConfig} />,
            Probe: <ProbePanel config={probed} probes={probes} onChange={setText} />,
            Run: <RunPanel config={probed} />,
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

function ExamplePicker({ name, onPick }: { name: string; onPick(config: Config): void }): JSX.Element {
  const pick = (picked: string) => {
    const example = ALL_EXAMPLES.find((each) => each.name === picked);
    if (example) onPick(example);
  };
  return (
    <div class="field">
      <label for="example">Example</label>
      <select id="example" value={name} onChange={(event) => pick(event.currentTarget.value)}>
        <option value="" disabled>
          Choose…
        </option>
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
