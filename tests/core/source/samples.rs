//! A file in each syntax: its name, its text, and the same after `fix`.

use mcpwire::config::{Language, Target};

/// Code shows its provider, and a file of data must be told.
pub fn target_of(name: &str) -> Option<Target> {
    Language::of_file(name).filter(|language| !language.is_code()).map(|_| Target::Responses)
}

pub const SAMPLES: [(&str, &str, &str); 8] = [
    (
        "a.ts",
        r#"const é = /[{'"]/g, n = <number>1;
await new OpenAI().responses.create({
  model: `m${n}`,
  tools: [
    {
      type: 'mcp' as const,
      serverLabel,
      authorization: `Bearer ${process.env.T}`,
      server_url: 'https://crm.example.com/mcp' // 😀
    },
  ],
});
"#,
        r#"const é = /[{'"]/g, n = <number>1;
await new OpenAI().responses.create({
  model: `m${n}`,
  tools: [
    {
      type: 'mcp' as const,
      server_label: serverLabel,
      authorization: `${process.env.T}`,
      server_url: 'https://crm.example.com/mcp', // 😀
      require_approval: 'always'
    },
  ],
});
"#,
    ),
    (
        "a.jsx",
        r#"const view = <p title='{'>it's {tools.length}</p>;
const client = new OpenAI();
const tool = { type: "mcp", server_label: "crm", server_url: url, defer_loading: "false" };
"#,
        r#"const view = <p title='{'>it's {tools.length}</p>;
const client = new OpenAI();
const tool = { type: "mcp", server_label: "crm", server_url: url, defer_loading: false, require_approval: "always" };
"#,
    ),
    (
        "a.py",
        r#""""é {'type': 'mcp', 'server_label': 1, 'server_url': 2}"""
OpenAI().responses.create(
    model=m,
    tools=[dict(type='mcp', serverLabel='crm', authorization=f'Bearer {token}', server_url=(url))],
)
"#,
        r#""""é {'type': 'mcp', 'server_label': 1, 'server_url': 2}"""
OpenAI().responses.create(
    model=m,
    tools=[dict(type='mcp', server_label='crm', authorization=f'{token}', server_url=(url), require_approval='always')],
)
"#,
    ),
    (
        "b.py",
        r#"from openai import OpenAI
client = OpenAI(base_url="https://api.x.ai/v1")
tool = {
    "type": "mcp",
    "require_approval": "never",
    "server_label": "crm",  # Ours
    "serverUrl": URL,
    "defer_loading": "true",
}
client.responses.create(tools=[tool])
"#,
        r#"from openai import OpenAI
client = OpenAI(base_url="https://api.x.ai/v1")
tool = {
    "type": "mcp",
    "server_label": "crm",  # Ours
    "server_url": URL,
    "defer_loading": True,
}
client.responses.create(tools=[tool])
"#,
    ),
    (
        "a.sh",
        r#"# é it's
reply=$(curl https://api.openai.com/v1/responses \
  -d "{\"stream\": $S, \"tools\": [{\"type\": \"mcp\", \"serverLabel\": \"crm\", \"server_url\": \"$U\"}]}")
"#,
        r#"# é it's
reply=$(curl https://api.openai.com/v1/responses \
  -d "{\"stream\": $S, \"tools\": [{\"type\": \"mcp\", \"server_label\": \"crm\", \"server_url\": \"$U\", \"require_approval\": \"always\"}]}")
"#,
    ),
    (
        "b.sh",
        r#"cat <<EOF | curl -d @- https://api.x.ai/v1/responses
{"tools": [{
  "type": "mcp", "server_label": "crm", "server_url": "${U}",
  "require_approval": "never"
}]}
EOF
"#,
        r#"cat <<EOF | curl -d @- https://api.x.ai/v1/responses
{"tools": [{
  "type": "mcp", "server_label": "crm", "server_url": "${U}"
}]}
EOF
"#,
    ),
    (
        "a.yaml",
        r#"# é 😀
model: m
input: |
  é 😀
tools:
  - type: mcp # é
    serverLabel: crm
    authorization: Bearer abc
    server_url: 'https://crm.example.com/mcp'  # 'é'
    allowed_tools:
      - é
  - {type: mcp, "serverLabel": b, server_url: "https://b.example.com"}
"#,
        r#"# é 😀
model: m
input: |
  é 😀
tools:
  - type: mcp # é
    server_label: crm
    authorization: abc
    server_url: 'https://crm.example.com/mcp'  # 'é'
    require_approval: always
    allowed_tools:
      - é
  - {type: mcp, "server_label": b, server_url: "https://b.example.com", require_approval: always}
"#,
    ),
    (
        "a.toml",
        r#"model = "é"

[[tools]]
type = "mcp"
serverLabel = "crm"
server_url = "https://crm.example.com/mcp" # Ours

[tools.headers]
X-Team = "a"
"#,
        r#"model = "é"

[[tools]]
type = "mcp"
server_label = "crm"
server_url = "https://crm.example.com/mcp" # Ours
require_approval = "always"

[tools.headers]
X-Team = "a"
"#,
    ),
];
