// The editor's look. Its colours are the page's variables, so it follows the light or dark theme.

import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

export const theme = [
  EditorView.theme({
    "&": { height: "100%", fontSize: "var(--code-size)" },
    "&.cm-focused": { outline: "2px solid var(--accent)", outlineOffset: "-2px" },
    ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.65" },
    ".cm-content": { padding: "12px 0", caretColor: "var(--text)" },
    ".cm-gutters": { background: "none", border: "none", color: "var(--quiet)", padding: "0 6px" },
    ".cm-tooltip": {
      background: "var(--page)",
      border: "1px solid var(--line)",
      borderRadius: "6px",
      maxWidth: "min(28rem, 90vw)",
      font: "13px/1.5 var(--sans)",
    },
    ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent)", color: "var(--page)" },
    ".cm-diagnosticAction": { background: "var(--accent)", color: "var(--page)", padding: "2px 8px" },
    // In a narrow window, CodeMirror lays an option's help over the options below it.
    ".cm-completionInfo-left-narrow, .cm-completionInfo-right-narrow": { top: "100% !important" },
    ".help": { padding: "6px 10px" },
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: tags.string, color: "var(--ok)" },
      { tag: tags.propertyName, color: "var(--text)" },
      { tag: [tags.number, tags.atom, tags.keyword], color: "var(--accent)" },
      { tag: tags.comment, color: "var(--quiet)" },
    ]),
  ),
];
