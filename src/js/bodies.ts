// What `build` returns for each target, typed to fit the providers' own SDKs.

import type { Target } from "./types.js";

interface Filter {
  tool_names?: string[];
  read_only?: boolean;
}

type Service =
  | "dropbox"
  | "gmail"
  | "googlecalendar"
  | "googledrive"
  | "microsoftteams"
  | "outlookcalendar"
  | "outlookemail"
  | "sharepoint";

export interface ResponsesTool {
  type: "mcp";
  server_label: string;
  server_description?: string;
  server_url?: string;
  connector_id?: `connector_${Service}`;
  tunnel_id?: string;
  authorization?: string;
  headers?: Record<string, string>;
  allowed_tools?: string[] | Filter;
  require_approval?: "always" | "never" | { always?: Filter; never?: Filter };
  defer_loading?: boolean;
  allowed_callers?: ("direct" | "programmatic")[];
}

export interface AgentsTool {
  type: "mcp";
  server_label: string;
  transport:
    | { type: "http"; server_url: string; authorization?: string; headers?: Record<string, string> }
    | {
        type: "stdio";
        command: string;
        cwd: string;
        args?: string[];
        env?: Record<string, string>;
        env_vars?: string[];
      };
  allowed_tools?: string[];
  connection_origin?: "service" | "environment";
  credential_id?: string;
  request_metadata?: Record<string, unknown>;
  required?: boolean;
}

export interface AnthropicServer {
  type: "url";
  name: string;
  url: string;
  authorization_token?: string;
}

export interface AnthropicToolset {
  type: "mcp_toolset";
  mcp_server_name: string;
  default_config?: { enabled?: boolean; defer_loading?: boolean };
  configs?: Record<string, { enabled?: boolean; defer_loading?: boolean }>;
}

/** A literal request is inferred as read-only, and SDKs want mutable lists. */
export type Mutable<T> = T extends string
  ? T
  : T extends object
    ? { -readonly [K in keyof T]: Mutable<T[K]> }
    : T;

type Field<R, K extends string> = K extends keyof R ? NonNullable<R[K]> : unknown;

type WithList<R, K extends string, Added> = Omit<R, K> & {
  [_ in K]: (Added | (Field<R, K> extends readonly (infer Own)[] ? Own : never))[];
};

type Merged<T extends Target, R> = T extends "openai-agents"
  ? Omit<R, "agent"> & { agent: WithList<Field<R, "agent">, "tools", AgentsTool> }
  : T extends "openai-agents-saved"
    ? WithList<R, "tools", AgentsTool>
    : T extends "anthropic"
      ? WithList<WithList<R, "tools", AnthropicToolset>, "mcp_servers", AnthropicServer>
      : WithList<R, "tools", ResponsesTool>;

/** The request `R` with the servers added where `T` wants them. */
export type BodyFor<T extends Target, R = object> = Merged<T, Mutable<R>>;
