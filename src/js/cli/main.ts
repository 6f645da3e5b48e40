#!/usr/bin/env node
import { parseArgs } from "node:util";
import { type Command, Misuse } from "./command.js";
import { checkCommand, convertCommand, fixCommand } from "./configs.js";
import { initCommand } from "./init.js";
import { packageVersion } from "./io.js";
import { playgroundCommand } from "./playground/command.js";
import { serveCommand } from "./serve.js";
import { lockCommand, probeCommand } from "./servers.js";

const commands: Record<string, Command> = {
  init: initCommand,
  check: checkCommand,
  fix: fixCommand,
  convert: convertCommand,
  probe: probeCommand,
  lock: lockCommand,
  serve: serveCommand,
  playground: playgroundCommand,
};

const EXIT_CODES =
  "Exit status: 0 if all is well, 1 for findings, 2 for misuse or a path that cannot be read or written.";

function columns(rows: [string, string][]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`).join("\n");
}

function overview(): string {
  const rows = columns(Object.entries(commands).map(([name, { summary }]) => [name, summary]));
  return `Checks, converts and tries the MCP configs of hosted models.\n\nUsage: mcpwire <command> [options]\n\n${rows}\n\nRun \`mcpwire <command> --help\` for a command's options.\n${EXIT_CODES}`;
}

function help(name: string, { summary, operands, options, example }: Command): string {
  const rows = Object.entries(options).map(([flag, { value, help }]): [string, string] => [
    `--${flag} ${value ?? ""}`,
    help,
  ]);
  return `${summary}\n\nUsage: mcpwire ${name} [options] ${operands}\n\n${columns(rows)}\n\nExample: ${example}\n${EXIT_CODES}`;
}

async function main([name, ...args]: string[]): Promise<boolean> {
  if (name === "--version" || name === "-v") {
    console.log(packageVersion());
    return true;
  }
  if (name === "--help" || name === "-h" || name === "help") {
    console.log(overview());
    return true;
  }
  const command = name !== undefined && Object.hasOwn(commands, name) ? commands[name] : undefined;
  if (name === undefined || !command)
    throw new Misuse(`${name ? `There is no command \`${name}\`.` : "Give a command."}\n\n${overview()}`);
  if (args.includes("--help") || args.includes("-h")) {
    console.log(help(name, command));
    return true;
  }
  const options = Object.entries(command.options).map(
    ([flag, { value }]) => [flag, { type: value ? "string" : "boolean", multiple: true }] as const,
  );
  const { values, positionals } = parseArgs({
    args,
    options: Object.fromEntries(options),
    allowPositionals: true,
  });
  const flags = new Map(Object.entries(values).map(([flag, given]) => [flag, given?.map(String) ?? []]));
  for (const [flag, given] of flags) {
    const choices = command.options[flag]?.choices;
    if (choices && !given.every((value) => choices.includes(value)))
      throw new Misuse(`--${flag} takes one of: ${choices.join(", ")}.`);
  }
  // Variables that are set already win.
  for (const file of flags.get("vars") ?? []) process.loadEnvFile(file);
  return command.run(positionals, {
    all: (flag) => flags.get(flag) ?? [],
    one: <T>(flag: string) => flags.get(flag)?.at(-1) as T,
  });
}

process.stdout.on("error", ({ code, message }: NodeJS.ErrnoException) => {
  // A reader may stop early, as in `mcpwire check | head`. But a relay must not go on unaudited.
  if (code === "EPIPE" && process.argv[2] !== "serve") return;
  console.error(`mcpwire: Cannot write the output: ${message}.`);
  process.exit(2);
});

try {
  process.exitCode = (await main(process.argv.slice(2))) ? 0 : 1;
} catch (error) {
  console.error(`mcpwire: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 2;
}
