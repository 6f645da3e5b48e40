// The relay that `npm start` runs. Its config depends on the environment, so it comes as a variable.

import { createRelay, type Relay, type RelayConfig, RelayStore } from "mcpwire/worker";
import { withDemo } from "#dist/playground/demo/index.js";

export { RelayStore };

type Env = { CONFIG: RelayConfig };

let relay: Relay<Env> | undefined;

export default {
  fetch(request, env, context) {
    relay ??= createRelay<Env>(env?.CONFIG ?? { clients: [] }, { fetch: withDemo((sent) => fetch(sent)) });
    return relay.fetch(request, env, context);
  },
} satisfies Relay<Env>;
