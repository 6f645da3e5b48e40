use crate::config::model::{Rule, Target, Via};

pub const RULE: Rule = Rule {
    code: "misspelt-key",
    why: "A key that is a slip away from a real one is refused or, worse, ignored: a misspelt \
          filter exposes every tool. The fix is safe when only the case or the separators between \
          the words differ, and the key grants nothing.",
    via: Via::Check(Target::Responses),
    bad: r#"{"type": "mcp", "server_label": "crm",
        "server_url": "https://crm.example.com/mcp", "require_approval": "always",
        "allowedTools": ["find"]}"#,
    good: r#"{"type": "mcp", "server_label": "crm",
        "server_url": "https://crm.example.com/mcp", "require_approval": "always",
        "allowed_tools": ["find"]}"#,
};
