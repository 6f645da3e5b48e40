import { render } from "preact";
import { App } from "./app.tsx";
import { connectBackend } from "./servers/backend.ts";
import { finishLogin, isLoginWindow } from "./servers/login.ts";

if (isLoginWindow()) finishLogin();
else render(<App backend={await connectBackend()} />, document.body);
