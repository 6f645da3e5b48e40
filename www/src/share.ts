// A share link keeps the config in its fragment, which browsers send to no server.
// Links are stored by users: `v=1&target=…&config=…` must always open.

import { redact } from "mcpwire";
import { type Config, isTarget } from "./config.ts";

export function shareLink({ text, target }: Config): string {
  const fragment = new URLSearchParams({ v: "1", target, config: redact(text) });
  return `${location.origin}${location.pathname}#${fragment}`;
}

export function sharedConfig(): Config | undefined {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const [text, target] = [fragment.get("config"), fragment.get("target")];
  // The editor's offsets count a line break as one character.
  return fragment.get("v") === "1" && text !== null && isTarget(target)
    ? { text: text.replace(/\r\n?/g, "\n"), target }
    : undefined;
}
