use super::{Rule, Via};
use crate::config::target::Target;

pub const RULE: Rule = Rule {
    code: "unknown-key",
    why: "Providers add fields, so a key that resembles none is only a warning. It is an error \
          where no other keys are taken: in filters, in Anthropic's servers and in the relay's \
          config.",
    via: Via::Check(Target::Responses),
    bad: r#"{"type": "mcp", "server_label": "crm",
        "server_url": "https://crm.example.com/mcp", "require_approval": "always",
        "token": {"env": "CRM_TOKEN"}}"#,
    good: r#"{"type": "mcp", "server_label": "crm",
        "server_url": "https://crm.example.com/mcp", "require_approval": "always",
        "authorization": {"env": "CRM_TOKEN"}}"#,
};
