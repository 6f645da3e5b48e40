// A share link keeps the config in its fragment, which browsers send to no server.
// Links are stored by users: `v=1&target=…&config=…` must always open.

import { type Config, isTarget } from "../common/config.ts";

export function shareLink({ text, target }: Config): string {
  const fragment = new URLSearchParams({ v: "1", target, config: text });
  return `${location.origin}${location.pathname}#${fragment}`;
}

/** Takes a link out of the address, so that a reload keeps later edits. A string says why it cannot be opened. */
export function takeSharedConfig(): Config | string | undefined {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const [version, text, target] = [fragment.get("v"), fragment.get("config"), fragment.get("target")];
  if (version === null && text === null) return undefined;
  if (version !== null && version !== "1")
    return "This link is in a format that this version of mcpwire does not know, so it was not opened. Try a newer one.";
  if (version === null || text === null || target === null)
    return "This link is not whole, so it was not opened. It may have been cut on the way.";
  if (!isTarget(target))
    return "This link is for a provider that this version does not know, so it was not opened.";
  history.replaceState(null, "", location.pathname + location.search);
  return { text, target };
}
