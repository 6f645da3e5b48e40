import { redact, type Server } from "mcpwire";
import { DEMO_SERVER_URL } from "#dist/playground/demo/addresses.js";
import type { Dialled } from "#dist/playground/protocol.js";

export const isDemo = ({ server_url }: Server): boolean => server_url === DEMO_SERVER_URL;

/** A result, and a secret that was typed in, belong to one address. */
export function addressOf({ server_label, server_url, oauth }: Server): string {
  return JSON.stringify([server_label, server_url, oauth?.issuer]);
}

/** Where its requests go, as a person is asked about them. The first is the server's own. */
export function hostsOf({ server_url, oauth }: Server): string[] {
  return [server_url, oauth?.issuer].flatMap((url) => {
    if (!url) return [];
    if (typeof url !== "string") return `${url.prefix ?? ""}\${${url.env}}${url.suffix ?? ""}`;
    return URL.canParse(url) ? new URL(url).origin : url;
  });
}

/** Its URL with what was typed into it, and with its secrets masked. */
export function publicAddressOf({ server: { server_url: url }, typed }: Dialled): string {
  const isReference = typeof url === "object" && url !== null;
  const server_url =
    isReference && typed[url.env] ? `${url.prefix ?? ""}${typed[url.env]}${url.suffix ?? ""}` : url;
  return JSON.stringify(redact({ server_url }));
}
