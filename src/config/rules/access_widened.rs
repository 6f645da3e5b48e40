use crate::config::model::{Rule, Target, Via};

pub const RULE: Rule = Rule {
    code: "access-widened",
    why: "The target cannot hold an approval, a filter, a call rule or a lock, so the model would \
          get more than the source gave it. `convert` fails unless `allow_widening` names the server; \
          `build` always fails.",
    via: Via::Convert(Target::Agents),
    bad: r#"{"type": "mcp", "server_label": "crm",
        "server_url": "https://crm.example.com/mcp", "require_approval": "always"}"#,
    good: r#"{"type": "mcp", "server_label": "crm",
        "server_url": "https://crm.example.com/mcp", "require_approval": "never"}"#,
};
