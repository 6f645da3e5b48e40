import { run, type Snapshot } from "mcpwire/stream";
import { useState } from "preact/hooks";

interface Watched {
  snapshot: Snapshot;
  durations: Map<string, number>;
  answers: Map<string, boolean>;
  /** The approval that waits for a person. */
  question?: { id: string; answer(approve: boolean): void };
  /** Set while the run is going. */
  stop?(): void;
}

/** One run at a time, as it unfolds. */
export function useRun(): [
  Watched | undefined,
  (url: string, token: string, request: object) => Promise<void>,
] {
  const [watched, setWatched] = useState<Watched>();
  const update = (changes: Partial<Watched>) => setWatched((before) => before && { ...before, ...changes });

  async function start(url: string, token: string, request: object): Promise<void> {
    const controller = new AbortController();
    const [began, durations, answers] = [
      new Map<string, number>(),
      new Map<string, number>(),
      new Map<string, boolean>(),
    ];
    let lastHeard = performance.now();
    const onApproval = ({ id }: { id: string }) =>
      new Promise<boolean>((resolve) => {
        const answer = (approve: boolean) => {
          answers.set(id, approve);
          lastHeard = performance.now();
          update({ question: undefined });
          resolve(approve);
        };
        update({ question: { id, answer } });
      });
    const running = run(url, request, {
      headers: { authorization: `Bearer ${token}` },
      signal: controller.signal,
      onApproval,
    });
    setWatched({ snapshot: running.snapshot(), durations, answers, stop: () => controller.abort() });
    try {
      for await (const snapshot of running.snapshots()) {
        for (const { id, status } of snapshot.mcp_calls) {
          const isOver = ["completed", "failed"].includes(status);
          // A quick call begins and ends in one chunk, some time after the chunk before it.
          const since = began.get(id) ?? (isOver ? lastHeard : performance.now());
          began.set(id, since);
          if (isOver && !durations.has(id)) durations.set(id, performance.now() - since);
        }
        lastHeard = performance.now();
        update({ snapshot });
      }
    } catch {
      // The last snapshot says what went wrong.
    }
    update({ snapshot: running.snapshot(), question: undefined, stop: undefined });
  }

  return [watched, start];
}
