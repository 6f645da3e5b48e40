// Edits to JSON that leave every other character, comments included, where it is.
// jsonc-parser's `modify` moves or drops the comments beside what it changes.

import { createScanner, findNodeAtLocation, type JSONPath, type Node, parseTree } from "jsonc-parser";
import { pretty, stepsOf } from "../common/config.ts";

const endOf = ({ offset, length }: Node): number => offset + length;
const splice = (text: string, start: number, end: number, insert = ""): string =>
  text.slice(0, start) + insert + text.slice(end);

export function nodeAt(text: string, path: JSONPath): Node | undefined {
  const root = parseTree(text, [], { allowTrailingComma: true });
  return root && findNodeAtLocation(root, path);
}

export function toPath(text: string, pointer: string): JSONPath {
  return stepsOf(pointer).reduce<JSONPath>(
    (path, step) => path.concat(nodeAt(text, path)?.type === "array" ? Number(step) : step),
    [],
  );
}

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1, offset))?.[0] ?? "";
}

/** The offset of the comma that follows a member, if one does. */
function commaAfter(text: string, member: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(member));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

function append(text: string, parent: Node, member: string): string {
  const [last, close] = [parent.children?.at(-1), endOf(parent) - 1];
  const contentEnd = text.slice(0, close).trimEnd().length;
  const isOneLine = !text.slice(parent.offset, close).includes("\n");
  const outer = indentAt(text, parent.offset);
  const indent = last && !isOneLine ? indentAt(text, last.offset) : `${outer}  `;
  const added =
    isOneLine && !member.includes("\n")
      ? splice(text, contentEnd, contentEnd, last ? ` ${member}` : member)
      : splice(text, contentEnd, close, `${`\n${member}`.replaceAll("\n", `\n${indent}`)}\n${outer}`);
  return last && commaAfter(text, last) === undefined ? splice(added, endOf(last), endOf(last), ",") : added;
}

/** A last step of -1 appends to a list. Whatever is missing on the way is made. */
export function set(text: string, path: JSONPath, value: unknown): string {
  const [node, step, above] = [nodeAt(text, path), path.at(-1), path.slice(0, -1)];
  if (node) {
    const written = pretty(value).replaceAll("\n", `\n${indentAt(text, node.offset)}`);
    return splice(text, node.offset, endOf(node), written);
  }
  if (step === undefined) return `${text}${text && "\n"}${pretty(value)}\n`.trimStart();
  const parent = nodeAt(text, above);
  if (typeof step === "number")
    return parent?.type === "array" ? append(text, parent, pretty(value)) : set(text, above, [value]);
  return parent?.type === "object"
    ? append(text, parent, `${JSON.stringify(step)}: ${pretty(value)}`)
    : set(text, above, { [step]: value });
}

export function remove(text: string, path: JSONPath): string {
  const node = nodeAt(text, path);
  const member = node?.parent?.type === "property" ? node.parent : node;
  const siblings = member?.parent?.children;
  if (!member || !siblings) return text;
  const [own, previous] = [commaAfter(text, member), siblings[siblings.indexOf(member) - 1]];
  const withoutOwn = own === undefined ? text : splice(text, own, own + 1);
  const before = text.slice(0, member.offset);
  const isAlone = /^[ \t]*\n/.test(withoutOwn.slice(endOf(member)));
  const start = before.replace(isAlone ? /\n?[ \t]*$/ : / $/, "").length;
  const removed = splice(withoutOwn, start, endOf(member));
  const earlier = own === undefined && previous ? commaAfter(text, previous) : undefined;
  return earlier === undefined ? removed : splice(removed, earlier, earlier + 1);
}
