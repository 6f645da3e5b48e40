import { readStream, type Snapshot, type StreamEvent } from "mcpwire/stream";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { pretty } from "./config.ts";
import { TextField } from "./controls.tsx";
import { Timeline } from "./timeline.tsx";

const PAGE = 50;
const SLICE_BYTES = 128 << 10;

/** Small slices with a pause after each, so that the page keeps answering. */
async function* slices(capture: Blob): AsyncGenerator<Uint8Array> {
  for (let start = 0; start < capture.size; start += SLICE_BYTES) {
    yield new Uint8Array(await capture.slice(start, start + SLICE_BYTES).arrayBuffer());
  }
}

export function InspectPanel(): JSX.Element {
  const [read, setRead] = useState<
    { snapshot: Snapshot; events: StreamEvent[]; number: number } | "reading"
  >();
  const latest = useRef(0);

  async function inspect(capture: Blob): Promise<void> {
    const number = ++latest.current;
    const [running, events] = [readStream(slices(capture)), [] as StreamEvent[]];
    setRead("reading");
    try {
      for await (const event of running) {
        if (number !== latest.current) return;
        events.push(event);
      }
    } catch {
      // The snapshot says what went wrong.
    }
    if (number === latest.current) setRead({ snapshot: running.snapshot(), events, number });
  }

  // Selecting text rarely catches the blank line that ends the last event.
  const inspectText = (text: string) => inspect(new Blob([text, "\n\n"]));

  /** The text never enters the box, where megabytes of it would freeze the page. */
  function take(event: Event, data: DataTransfer | null): void {
    event.preventDefault();
    const [file] = data?.files ?? [];
    void (file ? inspect(file) : inspectText(data?.getData("text") ?? ""));
  }

  // A file that misses the box would replace the page.
  useEffect(() => {
    const panel = document.getElementById("panel-Inspect");
    const listening = new AbortController();
    panel?.addEventListener("dragover", (event) => event.preventDefault(), listening);
    panel?.addEventListener("drop", (event) => take(event, event.dataTransfer), listening);
    return () => listening.abort();
  }, []);

  return (
    <>
      <label class="field">
        Paste or drop a captured event stream. It stays in this tab.
        <textarea
          rows={3}
          spellcheck={false}
          placeholder={'data: {"type":"response.created", …}'}
          onPaste={(event) => take(event, event.clipboardData)}
          onInput={(event) => inspectText(event.currentTarget.value)}
        />
      </label>
      <label class="field">
        Or open a file
        <input type="file" onChange={({ currentTarget: { files } }) => files?.[0] && inspect(files[0])} />
      </label>
      {read === "reading" && (
        <p class="quiet" role="status">
          Reading…
        </p>
      )}
      {typeof read === "object" && (
        <div class="stack" key={read.number}>
          <Timeline snapshot={read.snapshot} />
          <RawEvents events={read.events} />
        </div>
      )}
    </>
  );
}

function RawEvents({ events }: { events: StreamEvent[] }): JSX.Element {
  const [{ filter, start }, setView] = useState({ filter: "", start: 0 });
  const [opened, setOpened] = useState<number>();
  const matching = [...events.keys()].filter((index) => String(events[index]?.type).includes(filter));
  return (
    <>
      <h2>
        {events.length.toLocaleString("en")} raw event{events.length === 1 ? "" : "s"}
      </h2>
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
