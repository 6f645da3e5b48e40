//! What `redact` and `conceal` hide, and what they keep. In each sample, `«…»` marks what must go.

use std::collections::BTreeSet;

use mcpwire::config::relay::Limits;
use mcpwire::config::{Target, conceal, redact, redact_url, rules, schema, source};
use serde_json::{Value, json};

/// The sample without its marks, with each marked part as `hide` rewrites it.
fn unmarked(sample: &str, hide: impl Fn(&str) -> String) -> String {
    let parts = sample.split(['«', '»']).enumerate();
    parts.map(|(index, part)| if index % 2 == 1 { hide(part) } else { part.to_owned() }).collect()
}

fn assert_hidden(samples: impl IntoIterator<Item = String>) {
    let mut wrong = Vec::new();
    for sample in samples {
        let text = unmarked(&sample, str::to_owned);
        let masked = unmarked(&sample, |_| "[redacted]".into());
        let starred = unmarked(&sample, |part| "*".repeat(part.encode_utf16().count()));
        if redact(&text) != masked || conceal(&text) != starred || redact(&masked) != masked {
            wrong.push(format!("{sample}\n{}\n{}", redact(&text), redact(&masked)));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

/// A desktop client's file for each line, whose arguments are parted by ` | `.
fn assert_hidden_in_commands(lines: &[&str]) {
    assert_hidden(lines.iter().map(|line| {
        let words: Vec<_> = line.split(" | ").collect();
        json!({ "mcpServers": { "db": { "command": words[0], "args": words[1..] } } }).to_string()
    }));
}

/// As [`assert_hidden`], for a draft in any language. `‹…›` marks a value whose mask needs quotes.
fn assert_hidden_in_drafts(samples: &[&str]) {
    for sample in samples {
        let text = sample.replace(['«', '»', '‹', '›'], "");
        let masked = unmarked(&sample.replace('‹', "\"«").replace('›', "»\""), |_| {
            "[redacted]".into()
        });
        assert_eq!(source::redact(&text, ""), masked);
        assert_eq!(source::redact(&masked, ""), masked);
    }
}

#[test]
fn variables_and_headers_are_hidden_whatever_their_names() {
    assert_hidden_in_commands(&[
        "docker | run | -i | --rm | -e | MYSQL_PWD=«Tr0ub4dor» | -e | ZORK=«swordfish» | mcp/mysql",
        "docker | run | --env | zork=«a b,c=d» | --env=ZORK=«plain» | mcp/a",
        "docker | run | -e | DB=«postgres://app:pw@db/app» | -e | DB_PW=«1» | mcp/a",
        "env | A_B=«one» | ZORK=«two words» | node | server.js",
        "npx | mcp-remote | https://crm.example.com/mcp | --header | Api-Access: «Tr0ub4dor»",
        "npx | mcp-remote | --header | Authorization:Bearer «abc» | --header=Zork:«two words»",
        "uvx | mcp-proxy | --headers | «Zork» | «swordfish» | https://crm.example.com/mcp",
        "curl | -H | Zork: «swordfish» | «-HZork: swordfish» | -u | «admin:sword:fish»",
    ]);
}

#[test]
fn an_argument_is_hidden_unless_it_is_plainly_no_secret() {
    assert_hidden_in_commands(&[
        "serve | «swordfish» | --zork | «swordfish» | --zork=«swordfish» | -a | «1234» | «YWJjZA==»",
        "serve | --password | «/swordfish» | --api-key=«on» | --db-pw | «-abc» | --port | 80",
        "serve | «--password=a\"b» | «-Dspring.datasource.password=abc» | --token-file | «a»",
        "mysql | «-pswordfish» | -p | «correct-horse» | --name | «a1b2c3d4e5f6g7» | --host | «a:b@c»",
        "npx | -y | mcp-postgres | «localhost» | «swordfish» | «run» | «swordfish»",
        "npx | --zork | «mcp-postgres» | «swordfish»",
        "docker | login | «ann» | «swordfish»",
        r#"npx | @smithery/cli@latest | --config | «{"zork":"swordfish"}»"#,
        "sh | -c | ZORK=«swordfish npx -y server»",
        "«serve --zork swordfish»",
    ]);
}

#[test]
fn a_password_is_hidden_in_each_kind_of_connection_string_whatever_it_holds() {
    let forms = [
        "postgres://app:PASSWORD@db.example.com:5432/app?sslmode=require",
        "redis://:PASSWORD@cache:6379",
        "https://PASSWORD@db.example.com",
        "--dsn=root:PASSWORD@tcp(db:3306)/app?parseTime=true",
        "jdbc:oracle:thin:scott/PASSWORD@db:1521/xe",
        "scott/PASSWORD@//db:1521/xe",
        "jdbc:sqlserver://db:1433;user=sa;password=PASSWORD;encrypt=true",
        "sqlserver://db:1433;password=PASSWORD",
        "Server=db;User Id=sa;Password=PASSWORD;Database=app;",
        "Driver={ODBC Driver 18 for SQL Server};Uid=sa;Pwd={PASSWORD;a=b};Encrypt=yes",
        "host=db user=app password='PASSWORD' dbname=app",
    ];
    for form in forms {
        for sign in ["", "/", "@", "#", "?", ":", ",", "=", " ", ";", "?a=", "@a/"] {
            let text = form.replace("PASSWORD", &format!("sword{sign}fish"));
            let server =
                json!({ "command": "npx", "args": ["db", text], "url": text, "dsn": text });
            let masked = redact(&server.to_string());
            let rest = masked.replace("password", "");
            assert!(!rest.contains("sword") && !rest.contains("fish"), "{text}: {masked}");
        }
    }
}

#[test]
fn what_is_plainly_no_secret_stays_in_a_command() {
    assert_hidden_in_commands(&[
        "docker | run | -i | --rm | -e | GITHUB_TOKEN | ghcr.io/github/github-mcp-server:v1.2",
        "docker | run | -e | READ_ONLY=true | -e | PGHOST=db | -e | LOG_LEVEL=debug | -e | TOKEN=${TOKEN} | -v | /a:/b:ro | postgres16",
        "npx | -y | @upstash/context7-mcp@latest | C:\\Users\\Ann2 | ~/My Files",
        "uvx | --from | git+https://example.com/org/repo | mcp-server-git==0.6.2 | --repository | .",
        "/usr/bin/python3 | -m | server | --transport | stdio | --max-tokens | 4096 | --no-auth",
        "cmd | /c | npx | mcp-remote | --ignore-tool | erase* | --header | Accept: text/plain | --header | A: Basic ${B}",
        "dotnet | MyServer2.dll | --access-mode=restricted | --url=https://api.example.com/v1beta/mcp",
    ]);
}

#[test]
fn an_unknown_key_may_hold_a_secret() {
    assert_hidden([
        r#"{"zork": "«swordfish»", "more": {"list": ["«a»", ["«b»"]], "size": "large", "debug": "on"}}"#,
        r#"{"mcpServers": {"schema": {"url": "«swordfish»", "zork": "«a»"}, "input": {"zork": "«a»"}}}"#,
        r#"{"environment": {"NAME": "«a»", "DEBUG": "true"}, "command": "a", "env": ["«A=b»"]}"#,
        r#"{"headers": {"«ghp_a1b2c3d4e5f6»": "", "A": {"prefix": "«id=a; u=»", "env": "U", "suffix": "«b»"}}}"#,
        r#"{"token": {"env": "«a1b2c3d4e5f6g7»"}, "api_key": "«${KEY:-swordfish}»", "key": "${input:key}"}"#,
        r#"{"input": "Use «sk-a1b2c3d4e5f6» on postgres://«app:a»@db.", "serverLable": "crm"}"#,
        "\u{feff}{\"args\": [\"--password\",\r\n \"«\\u00e9\\ud83d\\ude00»\"], \"name\": \"\\u00e9\\/\"}",
    ].map(String::from));
    let numbers = json!({ "zork": 123456, "pin": 1, "timeout": 60000, "top_p": 0.95 });
    assert_eq!(
        redact(&numbers.to_string()),
        r#"{"zork":"[redacted]","pin":"[redacted]","timeout":60000,"top_p":0.95}"#
    );
}

#[test]
fn what_is_named_as_a_credential_is_hidden_in_a_prompt_and_beside_a_schema() {
    assert_hidden([
        r#"{"input": [{"image_url": "https://a.example.com/A1.png?sv=2024&sig=«a%2Bb»&X-Amz-Signature=«abc»"}]}"#,
        r#"{"server_description": "See https://a.example.com/#access_token=«abc» with max_tokens=5 and a=b"}"#,
        r#"{"permissions": {"allow": ["Bash(PGPASSWORD='«horse»' psql:*)", "Bash(run --env=TOKEN=«a=b»)"]}}"#,
        r#"{"instructions": "curl -H 'Authorization: Bearer «horse1»' with a bearer token, or KEY=$KEY"}"#,
        r#"{"input": [{"file_data": "data:text/plain;base64,YStokenYQ=="}]}"#,
        r#"{"parameters": {"api_key": "«horse»", "headers": {"Authorization": "Bearer «horse»"}}}"#,
        r#"{"configs": {"db": {"password": "«horse»"}, "get_token": {"enabled": true}}}"#,
        r#"{"schema": {"properties": {"token": {"description": "As in token=abc"}}, "required": ["token"]}}"#,
    ].map(String::from));
}

#[test]
fn a_configs_keys_clear_nothing_in_data_for_a_server() {
    assert_hidden([
        r#"{"request_metadata": {"id": "«horse»", "text": ["«horse»"], "a": {"metadata": {"b": "«horse»"}}, "mode": "fast"}}"#,
        r#"{"pinned_arguments": [{"argument": "a", "value": {"url": "https://a.example.com", "access": "«horse»"}}]}"#,
        r#"{"input": [{"tools": [{"request_metadata": {"a": "«horse»"}, "transport": {"command": "db", "args": ["«horse»"]}}]}]}"#,
        r#"{"call_rules": [{"when": {"command": {"eq": "ls -l"}, "args": {"in": ["a"]}, "value": {"eq": "a"}}}]}"#,
    ].map(String::from));
}

#[test]
fn comments_and_broken_text_keep_only_known_words() {
    assert_hidden([
        "// «it was swordfish, or: p@ss=(w)rd»\n{\"server_description\": \"Basic tools\"}",
        "{\n// \"env\": {\n//   \"ZORK\": \"«swordfish»\"\n// },\n/* Bearer «swordfish» */}",
        "{\"type\": \"mcp\", \"args\": [\"«swordfish»\", \"--zork\", \"«a b»\", \"«root:a@tcp(db)/app»\"",
        "{“authorization”: “«abc»”, “server_url”: “https://crm.example.com/mcp?k=«abc»”}",
        "token: «abc»\nmodel: «m»\n«swordfish»",
        "TOKEN=«abc»\nHOME_KEY=${KEY}",
        "curl -H 'Authorization: Bearer «abc»' \\\n  --zork «abc» https://crm.example.com/mcp -u $LOGIN",
    ].map(String::from));
}

#[test]
fn code_keeps_its_names_and_loses_the_data_that_no_key_clears() {
    assert_hidden_in_drafts(&[
        r#"import OpenAI from "openai"; // «horse»
const zork = "«horse»", pin = ‹123456›, pattern = /«horse»/, text = `«horse» ${zork}`;
const tool = { type: "mcp", name: "c" + /* «horse» */ "rm", authorization: env.T ?? "«horse»",
  headers: { A: `ApiKey ${process.env["KEY"]}`, B: "«ho\nrse»", C: `id=«horse»; ${a} «horse» ${b}` } };"#,
        r#"import os  # «horse»
zork = r'«horse»'
tool = dict(type="mcp", server_label="crm", authorization=os.getenv("T", "«horse»"), timeout=60000,
    headers={"A": f"Bearer {token}", "B": """«horse»""", "C": "Key " + os.environ["KEY"]})
assert zork == "«horse»", rows[0]"#,
        "# «horse»\nbase: &base\n  zork: ‹horse›\ntools:\n  - <<: *base\n    name: crm\n    authorization: Bearer «horse»\n    args: [‹horse›, --port, 80]\n",
        "{ type: 'mcp', name: 'crm', url: process.env.CRM_URL, zork: f('«horse»') /* «horse» */ }",
        "type: mcp\nserver_description: | # «horse»\n  Orders\nzork: ‹horse›\n",
        "[mcp_servers.a]\ncommand = 'npx' # «horse»\nargs = ['db', '«horse»']\n[mcp_servers.a.env]\nA = '«horse»'\n",
        r#"curl https://api.openai.com/v1/responses -u «horse» -H "Authorization: Bearer $KEY" \
  -d '{"model": "m", "tools": [{"type": "mcp", "headers": {"A": "«horse»", "B": "'"$B"'"}}]}'"#,
    ]);
}

#[test]
fn a_draft_keeps_the_lines_that_are_public_already() {
    let public = "// An example\n{\n  \"input\": \"Hello\",\n  \"name\": \"crm\"\n}";
    let draft = "// An example\n// swordfish\n{\n    \"input\": \"Hello\",\n  \"name\": \"horse";
    assert_eq!(
        source::redact(draft, public),
        "// An example\n// [redacted]\n{\n    \"input\": \"Hello\",\n  \"name\": \"[redacted]"
    );
}

#[test]
fn a_url_keeps_its_versions_and_switches() {
    for sample in [
        "https://a.example.com/v1beta/v2alpha1/v1.1/2024-10-21/mcp?read_only=true&api-version=2024-10-21",
        "https://a.example.com/«v1x9z»/«Ab3»/mcp?project_ref=«abc»&code=«abc»&pin=«1»&«YWJj==»#«abc»",
        "https://«token»@a.example.com/«@scope»/mcp?«abc»",
        "https://«a.example.com:12/34@b.example.com»",
        "http://[::1]:8080/mcp",
        "https://${USER}:${PASSWORD}@${TEAM}.example.com:${PORT}/${KEY}?key=${KEY}",
    ] {
        let masked = unmarked(sample, |_| "[redacted]".into());
        assert_eq!(redact_url(&unmarked(sample, str::to_owned)), masked);
    }
}

/// A masked setting stops a shared link from running, so a new one must be listed in `redact/keys.rs`.
#[test]
fn the_settings_of_a_sound_config_are_kept() {
    const MAY_BE_SECRET: [&str; 7] =
        ["/headers/", "/authorization", "/env/", "/args/", "/request_metadata/", "/value", "url"];
    fn masked_paths(value: &Value, path: String) -> Vec<String> {
        match value {
            Value::Object(fields) => fields
                .iter()
                .flat_map(|(key, it)| masked_paths(it, format!("{path}/{key}")))
                .collect(),
            Value::Array(items) => {
                items.iter().flat_map(|it| masked_paths(it, format!("{path}/"))).collect()
            }
            _ => {
                Vec::from_iter(value.as_str().filter(|it| it.contains("[redacted]")).map(|_| path))
            }
        }
    }
    let relay = include_str!("../releases/62ce434/relay.json");
    let masked = rules::ALL.iter().map(|rule| rule.good).chain([relay]).map(redact);
    let values = masked.filter_map(|text| serde_json::from_str(&text).ok());
    let mut paths: Vec<_> = values.flat_map(|value| masked_paths(&value, String::new())).collect();
    paths.retain(|path| !MAY_BE_SECRET.iter().any(|place| path.contains(place)));
    assert_eq!(paths, [""; 0]);
}

#[test]
fn a_link_keeps_every_setting_of_a_relay() {
    fn keys(value: &Value, is_schema: bool, found: &mut BTreeSet<String>) {
        let named = if is_schema { &value["properties"] } else { value };
        found.extend(named.as_object().into_iter().flat_map(|fields| fields.keys().cloned()));
        let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
        let members = fields.chain(value.as_array().into_iter().flatten());
        members.for_each(|member| keys(member, is_schema, found));
    }
    // A pin's value may be a secret, and the rest are not for a server that the relay dials.
    const MASKED: [&str; 4] = ["value", "request_metadata", "command", "args"];
    let mut relay: Value = serde_json::from_str(include_str!("every-relay-key.json")).unwrap();
    relay["limits"] = json!(Limits::default());
    assert_eq!(redact(&relay.to_string()), relay.to_string());

    let (mut given, mut known) = (BTreeSet::from(MASKED.map(String::from)), BTreeSet::new());
    keys(&relay, false, &mut given);
    keys(&schema::document(Target::Relay), true, &mut known);
    assert_eq!(Vec::from_iter(known.difference(&given)), [""; 0], "Add these to the sample");
}
