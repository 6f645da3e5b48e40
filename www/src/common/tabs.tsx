import type { JSX } from "preact";
import { useState } from "preact/hooks";

/** A panel is made when it is first shown, and then kept, so that a run goes on behind another tab. */
export function Tabs({ panels }: { panels: Record<string, JSX.Element> }): JSX.Element {
  const names = Object.keys(panels);
  const [visited, setVisited] = useState(names.slice(0, 1));
  const current = visited.at(-1);
  const show = (name: string) => setVisited([...visited.filter((other) => other !== name), name]);

  function onKeyDown(event: KeyboardEvent, index: number): void {
    const next = { ArrowRight: index + 1, ArrowLeft: index - 1, Home: 0, End: -1 }[event.key];
    const name = next === undefined ? undefined : names.at(next % names.length);
    if (!name) return;
    event.preventDefault();
    show(name);
    document.getElementById(`tab-${name}`)?.focus();
  }

  return (
    <section class="tools" aria-label="Tools">
      <div role="tablist">
        {names.map((name, index) => (
          <button
            key={name}
            type="button"
            role="tab"
            id={`tab-${name}`}
            aria-selected={name === current}
            aria-controls={`panel-${name}`}
            tabIndex={name === current ? 0 : -1}
            onClick={() => show(name)}
            onKeyDown={(event) => onKeyDown(event, index)}
          >
            {name}
          </button>
        ))}
      </div>
      {names.map((name) => (
        <div
          key={name}
          role="tabpanel"
          id={`panel-${name}`}
          aria-labelledby={`tab-${name}`}
          hidden={name !== current}
        >
          {visited.includes(name) && panels[name]}
        </div>
      ))}
    </section>
  );
}
