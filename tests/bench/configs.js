import { parse } from "jsonc-parser";
import { check } from "mcpwire";
import { ms, race, table, times, verdict } from "./measure.js";

function request(count, label) {
  const tools = Array.from({ length: count }, (_, index) => ({
    type: "mcp",
    server_label: `${label}${index}`,
    server_url: `https://mcp${index}.example.com/mcp`,
    authorization: { env: `TOKEN_${index}` },
    headers: { "X-Tenant-ID": "tenant" },
    allowed_tools: [`find_${index}`, `pay_${index}`],
    require_approval: { never: { tool_names: [`find_${index}`] } },
  }));
  return JSON.stringify({ model: "gpt-5.4", input: "Hi", tools }, null, 2);
}

const rows = [];
for (const [kind, label] of [
  ["valid", "server"],
  ["an error in each", "é "],
]) {
  const sizes = [5, 200, 2000];
  const contenders = sizes.flatMap((count) => {
    const text = request(count, label);
    return [
      [`ours${count}`, () => check(text)],
      [`peer${count}`, () => parse(text)],
    ];
  });
  const took = await race(Object.fromEntries(contenders));
  const targets = {
    5: verdict("under 1.6 ms", took.ours5 < 1.6),
    200: verdict("at most 4×", took.ours200 / took.peer200 <= 4),
    2000: `${times(took.ours2000 / took.ours200)} the time of 200`,
  };
  rows.push(
    ...sizes.map((count) => [
      `${count}, ${kind}`,
      ms(took[`ours${count}`]),
      times(took[`ours${count}`] / took[`peer${count}`]),
      targets[count],
    ]),
  );
}
table(
  "Checking a request",
  ["Servers", "`check`", "Against only parsing it with jsonc-parser", "Target"],
  rows,
);
