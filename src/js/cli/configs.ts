// `check`, `fix` and `convert`.

import { writeFile } from "node:fs/promises";
import {
  check,
  convert,
  type Diagnostic,
  fix,
  type Listings,
  type Lock,
  type Target,
} from "../entries/config.node.js";
import {
  type Command,
  type Flags,
  format,
  Misuse,
  type Option,
  onlyOne,
  target,
  targetOption,
} from "./command.js";
import { type Input, printFrames, printJson, readInput, readJson } from "./io.js";

const failOn: Option = {
  value: "warning|error",
  choices: ["warning", "error"],
  help: "The least severity that exits with 1 (default: warning)",
};
const listings: Option = { value: "FILE", help: "Each server's tools, as JSON by label" };

interface Judged {
  input: Input;
  result: { ok: boolean; diagnostics: Diagnostic[] };
}

function readInputs(paths: string[]): Promise<Input[]> {
  return Promise.all((paths.length > 0 ? paths : [undefined]).map(readInput));
}

function report(judged: Judged[], flags: Flags, stream: NodeJS.WriteStream): boolean {
  const all = judged.flatMap(({ result }) => result.diagnostics);
  const count = (severity: string) => all.filter((found) => found.severity === severity).length;
  if (flags.one("format") === "json") {
    const results = judged.map(({ input, result }) => ({ file: input.name, ...result }));
    printJson(results.length === 1 ? results[0] : results);
  } else {
    for (const { input, result } of judged) printFrames(stream, input, result.diagnostics);
    const counts = ["error", "warning"]
      .filter(count)
      .map((severity) => `${count(severity)} ${severity}${count(severity) > 1 ? "s" : ""}`);
    stream.write(counts.length > 0 ? `Found ${counts.join(" and ")}.\n` : "No problems found.\n");
  }
  return count("error") === 0 && (count("warning") === 0 || flags.one("fail-on") === "error");
}

export const checkCommand: Command = {
  summary: "Find the mistakes in configs, before a provider does.",
  operands: "[FILE...]",
  options: {
    target,
    format,
    "fail-on": failOn,
    listings,
    lock: { value: "FILE", help: "A lock, to check tool names against" },
  },
  example: "mcpwire check --target oci request.json",
  async run(paths, flags) {
    const options = {
      target: flags.one<Target>("target"),
      listings: await readJson<Listings>(flags.one("listings")),
      lock: await readJson<Lock>(flags.one("lock")),
    };
    const inputs = await readInputs(paths);
    return report(
      inputs.map((input) => ({ input, result: check(input.text, options) })),
      flags,
      process.stdout,
    );
  },
};

export const fixCommand: Command = {
  summary: "Make the safe fixes, in place or from stdin to stdout.",
  operands: "[FILE...]",
  options: { target, format, "fail-on": failOn },
  example: "mcpwire fix request.json",
  async run(paths, flags) {
    const judged: Judged[] = [];
    for (const input of await readInputs(paths)) {
      const { text, ...result } = fix(input.text, { target: flags.one<Target>("target") });
      const isJson = flags.one("format") === "json";
      if (input.isStdin && !isJson) process.stdout.write(text);
      if (!input.isStdin && text !== input.text) {
        await writeFile(input.name, text);
        console.error(`Fixed ${input.name}.`);
      }
      judged.push({ input: { ...input, text }, result: input.isStdin ? { ...result, ...{ text } } : result });
    }
    return report(judged, flags, process.stderr);
  },
};

export const convertCommand: Command = {
  summary: "Rewrite a config, or a desktop client's mcp.json, for another provider.",
  operands: "[FILE]",
  options: {
    to: targetOption(`Required: ${target.choices?.join(", ")}`),
    from: targetOption("The input's target (default: detected)"),
    "allow-widening": {
      value: "LABEL",
      help: "Let this server lose an approval or a filter. Repeat it for more",
    },
    listings,
    format,
  },
  example: "mcpwire convert --to anthropic .cursor/mcp.json",
  async run(paths, flags) {
    const to = flags.one<Target>("to");
    if (!to) throw new Misuse("Say what to convert to, as in `--to anthropic`.");
    const input = await readInput(onlyOne(paths));
    const result = convert(input.text, {
      to,
      from: flags.one<Target>("from"),
      listings: await readJson<Listings>(flags.one("listings")),
      allow_widening: flags.all("allow-widening").flatMap((labels) => [labels, ...labels.split(",")]),
    });
    if (flags.one("format") === "json") {
      printJson(result);
      return result.ok;
    }
    printFrames(process.stderr, input, result.diagnostics);
    for (const [name, value] of Object.entries(result.headers ?? {}))
      console.error(`Send it with the header ${name}: ${value}`);
    if (result.ok) printJson(result.body);
    return result.ok;
  },
};
