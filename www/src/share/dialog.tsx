import { redact } from "mcpwire";
import { check, convert } from "mcpwire/source";
import type { JSX } from "preact";
import { languageOf } from "#dist/playground/core.js";
import { isUnreadable, LANGUAGES, type ProbedConfig, pretty } from "../common/config.ts";
import { CopyButton, Note } from "../common/controls.tsx";
import { Dialog } from "../common/dialog.tsx";
import { shareLink } from "./link.ts";

/** Only in JSON does every value stand under a key that says whether it is a secret. */
function shareable({ text, target, listings }: ProbedConfig): string | undefined {
  if (languageOf(text) === "json") return isUnreadable(check(text).diagnostics) ? undefined : redact(text);
  const { body } = convert(text, { from: target, to: target, listings });
  return body && redact(`${pretty(body)}\n`);
}

export function ShareDialog({ config, onClose }: { config: ProbedConfig; onClose(): void }): JSX.Element {
  const [text, language] = [shareable(config), languageOf(config.text)];
  const link = shareLink({ text: text ?? "", target: config.target });
  return (
    <Dialog title="Share this config" onClose={onClose}>
      {text === undefined ? (
        <Note tone="error">Fix the errors first. In broken text, secrets cannot be found reliably.</Note>
      ) : (
        <>
          <p class="quiet">
            The link holds the config below, with its credentials masked and its prompts as written. Nothing
            is uploaded.
            {language !== "json" &&
              ` The ${LANGUAGES[language]} around it stays out, as it may hold other secrets.`}
          </p>
          <div class="bar">
            <label class="field wide">
              Link
              <input readOnly value={link} onFocus={(event) => event.currentTarget.select()} />
            </label>
            <CopyButton text={link} />
          </div>
          <pre>{text}</pre>
        </>
      )}
    </Dialog>
  );
}
