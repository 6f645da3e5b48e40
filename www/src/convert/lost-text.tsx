import { stripComments } from "jsonc-parser";
import type { JSX } from "preact";
import { languageOf } from "#dist/playground/core.js";
import { Note } from "../common/controls.tsx";

/** A conversion writes the config anew, so whatever else is in its text does not come along. */
export function textLoss(text: string): string | undefined {
  const language = languageOf(text);
  const hasComments = language === "json" ? stripComments(text, " ") !== text : /(^|\s)#/.test(text);
  if (!["json", "yaml", "toml"].includes(language))
    return "Only the config is carried over, not the code and comments around it.";
  return hasComments ? "Comments are not carried over." : undefined;
}

export function LostText({ text }: { text: string }): JSX.Element | null {
  const loss = textLoss(text);
  return loss ? (
    <Note tone="info" label="lost">
      {loss}
    </Note>
  ) : null;
}
