import { useState } from "preact/hooks";
import { keep, kept } from "../common/kept.ts";
import { Conversation, type Surroundings } from "./conversation.ts";
import type { Turn } from "./turn.ts";

/** With a `name`, it is kept over a reload. The flag is false once it is too long for that. */
export function useConversation(
  around: Omit<Surroundings, "onChange">,
  name?: string,
): [Conversation, boolean] {
  const [{ isKept }, setState] = useState({ isKept: true });
  const onChange = (isMilestone: boolean) => {
    const fits = name && isMilestone ? keep(name, conversation.turns) : undefined;
    setState((before) => ({ isKept: fits ?? before.isKept }));
  };
  const [conversation] = useState(
    () => new Conversation((name && kept<Turn[]>(name)) || [], { ...around, onChange }),
  );
  conversation.around = { ...around, onChange };
  return [conversation, isKept];
}
