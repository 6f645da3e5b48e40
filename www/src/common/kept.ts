// What outlives a reload. It belongs to one tab, and goes with it.

/** A hosted page shares its origin with the pages beside it. The number changes with the shapes that are kept. */
const keyOf = (name: string): string => `mcpwire 1 ${location.pathname} ${name}`;

export function kept<T>(name: string): T | undefined {
  try {
    return JSON.parse(sessionStorage.getItem(keyOf(name)) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

/** False if the browser has no room, or keeps nothing. An older value does not stay in its place. */
export function keep(name: string, value: unknown): boolean {
  try {
    sessionStorage.removeItem(keyOf(name));
    sessionStorage.setItem(keyOf(name), JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
