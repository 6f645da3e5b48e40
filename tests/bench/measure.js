// Contenders run in turn within each round, so that noise hits them alike. Results are medians.

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function race(contenders, { rounds = 21, warmUps = 5 } = {}) {
  const times = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = -warmUps; round < rounds; round++) {
    for (const [name, contender] of Object.entries(contenders)) {
      // One contender's garbage must not be collected on the next one's time.
      globalThis.gc?.({ type: "minor" });
      const start = performance.now();
      await contender();
      if (round >= 0) times[name].push(performance.now() - start);
    }
  }
  return Object.fromEntries(Object.entries(times).map(([name, all]) => [name, median(all)]));
}

export function table(title, columns, rows) {
  const line = (cells) => `| ${cells.join(" | ")} |`;
  console.log(`\n### ${title}\n\n${[columns, columns.map(() => "---"), ...rows].map(line).join("\n")}`);
}

export const ms = (time) => `${time.toFixed(time < 1 ? 3 : 1)} ms`;
export const times = (ratio) => `${ratio.toFixed(2)}×`;
export const megabytes = (bytes) => `${(bytes / 2 ** 20).toFixed(1)} MB`;
export const verdict = (target, isMet) => `${target}: ${isMet ? "met" : "MISSED"}`;
