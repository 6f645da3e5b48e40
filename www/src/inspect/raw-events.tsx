import type { StreamEvent } from "mcpwire/stream";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { counted, pretty } from "../common/config.ts";
import { TextField } from "../common/controls.tsx";

const PAGE = 50;

export function RawEvents({ events }: { events: StreamEvent[] }): JSX.Element {
  const [{ filter, start }, setView] = useState({ filter: "", start: 0 });
  const [opened, setOpened] = useState<number>();
  const matching = [...events.keys()].filter((index) => String(events[index]?.type).includes(filter));
  return (
    <>
      <h2>{counted(events.length, "raw event")}</h2>
      <div class="bar">
        <TextField
          label="Filter by type"
          placeholder="mcp"
          value={filter}
          onInput={(filter) => setView({ filter, start: 0 })}
        />
        <button type="button" disabled={start === 0} onClick={() => setView({ filter, start: start - PAGE })}>
          Earlier
        </button>
        <button
          type="button"
          disabled={start + PAGE >= matching.length}
          onClick={() => setView({ filter, start: start + PAGE })}
        >
          Later
        </button>
      </div>
      <div>
        {matching.slice(start, start + PAGE).map((index) => (
          <details
            key={index}
            name="event"
            onToggle={({ currentTarget }) => currentTarget.open && setOpened(index)}
          >
            <summary>
              <span class="quiet">{index + 1}</span> <code>{String(events[index]?.type ?? "(no type)")}</code>
            </summary>
            {opened === index && <pre>{pretty(events[index]).slice(0, 100_000)}</pre>}
          </details>
        ))}
      </div>
    </>
  );
}
