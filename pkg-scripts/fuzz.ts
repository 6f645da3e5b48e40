// `npm run fuzz -- [seconds for each target]`

import { exec } from "./shell.mjs";

exec("cargo", ["test", "--locked", "--profile", "fuzz", "--test", "core", "--", "fuzz::", "--nocapture"], {
  env: { ...process.env, MCPWIRE_FUZZ_SECONDS: process.argv[2] ?? "60" },
});
