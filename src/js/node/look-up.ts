// The resolver that Node's `fetch` uses.

import dns from "node:dns";
import { promisify } from "node:util";

export async function lookUp(name: string): Promise<string[]> {
  const found = await promisify(dns.lookup)(name, { all: true });
  return found.map(({ address }) => address);
}
