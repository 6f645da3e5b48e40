import { expect, test } from "vitest";
import { ENTRY_POINTS, scriptSize, wasmSize } from "../support/sizes.js";

test.each(ENTRY_POINTS)("%s stays within its size", async (entry, name, most) => {
  expect((await scriptSize(`export * from "${entry}"`)) + wasmSize(name)).toBeLessThanOrEqual(most);
});
