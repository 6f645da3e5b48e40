//! What `redact` and `conceal` hide, and what they keep. In each sample, `«…»` marks what must go.

use mcpwire::config::{conceal, redact, redact_url};
use serde_json::json;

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

#[test]
fn variables_and_headers_are_hidden_whatever_their_names() {
    assert_hidden_in_commands(&[
        "docker | run | -i | --rm | -e | MYSQL_PWD=«Tr0ub4dor» | -e | ZORK=«swordfish» | mcp/mysql",
        "docker | run | --env | zork=«a b,c=d» | --env=ZORK=«plain» | -eZORK=«plain» | mcp/a",
        "docker | run | -e | DB=«postgres://app:pw@db/app» | -e | DB_PW=«1234» | mcp/a",
        "env | A_B=«one» | ZORK=«two words» | node | server.js",
        "npx | mcp-remote | https://crm.example.com/mcp | --header | Api-Access: «Tr0ub4dor»",
        "npx | mcp-remote | --header | Authorization:Bearer «abc» | --header=Zork:«two words»",
        "uvx | mcp-proxy | --headers | Zork | «swordfish» | https://crm.example.com/mcp",
        "curl | -H | Zork: «swordfish» | -HZork: «swordfish» | -u | admin:«sword:fish»",
    ]);
}

#[test]
fn the_value_of_a_flag_is_hidden_unless_it_is_plainly_no_secret() {
    assert_hidden_in_commands(&[
        "serve | --password | «two words» | --api-key=«abc» | --db-pw | «-abc» | --port | 80",
        "serve | --password=«--a b\"c\\é😀» | -Dspring.datasource.password=«abc» | -password | «abc»",
        "mysql | -uroot | -p«swordfish» | -p | «correct-horse» | -P | 3306",
        "npx | -y | some-server | -p | «swordfish»",
        "serve | --zork | «hunter2» | --zork=«SwordFish» | -a | «p4ssword» | --zork | «12345678»",
        "npx | -y | mcp-postgres | localhost | app | «Tr0ub4dor» | «sword#fish»",
        r#"npx | @smithery/cli@latest | run | exa | --config | {"zork":"«swordfish»","debug":true}"#,
        r#"npx | @smithery/cli | run | exa | --config | "{\"zork\":\"«swordfish»\"}""#,
        "serve | --option | password=«swordfish» | --option | zork=«hunter2»",
    ]);
}

#[test]
fn a_shell_command_is_read_as_its_shell_would() {
    assert_hidden_in_commands(&[
        "sh | -c | ZORK=«swordfish» npx -y server --token «abc» --port 80",
        "bash | -lc | export ZORK=\"«two words»\" && mysql -p'«a b»' -h db",
        "sh | -c | docker run -e \"ZORK=«a b»\" mcp/a --header 'Zork: «a b»' --password=\"«a b»\"",
        "cmd | /c | set ZORK=«swordfish» && npx server postgres://«app:a/b»@db/app",
        "sh | -c | npx server --token $TOKEN --header \"Authorization: Bearer $TOKEN\"",
    ]);
}

#[test]
fn a_password_is_hidden_in_each_kind_of_connection_string_whatever_it_holds() {
    let forms = [
        "postgres://«app:PASSWORD»@db.example.com:5432/app?sslmode=require",
        "redis://«:PASSWORD»@cache:6379",
        "mongodb+srv://«app:PASSWORD»@cluster.example.com/?retryWrites=true",
        "--dsn=root:«PASSWORD»@tcp(db:3306)/app?parseTime=true",
        "jdbc:oracle:thin:scott/«PASSWORD»@db:1521/xe",
        "scott/«PASSWORD»@//db:1521/xe",
        "jdbc:sqlserver://db:1433;user=sa;password=«PASSWORD»;encrypt=true",
        "Server=db;User Id=sa;Password=«PASSWORD»;Database=app;",
        "Driver={ODBC Driver 18 for SQL Server};Uid=sa;Pwd=«{PASSWORD;a=b}»;Encrypt=yes",
        "host=db user=app password='«PASSWORD»' dbname=app",
        "host=db password=«PASSWORD» port=5432",
    ];
    let passwords =
        ["swordfish", "a/b", "a@b", "a#b", "a?b", "12/x", "p@ss/w#r?d", "a:b", "a,b", "a=="];
    let lines: Vec<_> = forms
        .iter()
        .flat_map(|form| {
            passwords.map(|password| format!("serve | {}", form.replace("PASSWORD", password)))
        })
        .collect();
    assert_hidden_in_commands(&lines.iter().map(String::as_str).collect::<Vec<_>>());
    assert_hidden_in_commands(&[
        "serve | jdbc:postgresql://db:5432/app?user=app&password=«a@b/c»&ssl=true",
        "serve | postgres://«app:a?b=c@db/app»",
        "serve | postgres://«app:two words»@db/app",
        "serve | AccountName=shop;AccountKey=«a+b/c==»",
        "serve | Server=db;Password=«two words»",
    ]);
}

#[test]
fn what_is_plainly_no_secret_stays_in_a_command() {
    assert_hidden_in_commands(&[
        "docker | run | -i | --rm | -p | 127.0.0.1:8080:80 | -u | 1000:1000 | -e | GITHUB_TOKEN | ghcr.io/github/github-mcp-server:v1.2",
        "docker | run | -e | READ_ONLY=true | -e | PGHOST=db | -e | LOG_LEVEL=debug | -e | TOKEN=${TOKEN} | postgres16",
        "docker | run | --mount | type=bind,src=/Users/Ann/Docs2,dst=/data,read_only=true | -v | /a:/b:ro | mcp/filesystem",
        "docker | run | mcp/a:1.2@sha256:0123456789abcdef0123456789abcdef",
        "npx | -y | -p | mcp-remote@0.1.18 | @upstash/context7-mcp@latest | C:\\Users\\Ann2 | ~/My Files",
        "uvx | -p | 3.12 | --from | git+https://example.com/org/repo | mcp-server-git==0.6.2 | --repository | .",
        "python3 | -u | -m | server | read_only=true | --transport | stdio | --max-tokens | 4096 | --no-auth | serve",
        "npx | server | --browser | chrome | --token-file | /run/token | --header | Accept: text/plain | --header | A: ${B}",
        "dotnet | MyServer2.dll | --access-mode=restricted | --url=https://api.example.com/v1beta/mcp | org/repo@v1",
    ]);
}

#[test]
fn comments_and_broken_text_go_by_nearby_words() {
    assert_hidden([
        "// Basic setup for the CRM, with Basic OAuth2. It's a Bearer token.\n{}",
        "// Basic «dXNlcjpwYXNz», Bearer «swordfish»\n{\"server_description\": \"Basic tools\"}",
        "{\n// \"env\": {\n//   \"ZORK\": \"«swordfish»\"\n// },\n// \"args\": [\"-e\", \"ZORK=«a»\"]\n}",
        "\u{feff}{\"args\": [\"--password\",\r\n \"«\\u00e9\\ud83d\\ude00»\", \"\\u00e9\\/\"]}",
        "{\"args\": [\"-e\", \"ZORK=«a»\", \"--header\", \"Zork: «a b»\", \"root:«a»@tcp(db)/app\"",
        "{“authorization”: “«abc»”, “server_label”: “crm”}",
        "client.create(model=\"m\", api_key=\"«abc»\", token = '«abc»')",
        "token: «abc»\nmodel: m",
        "TOKEN=«abc==»\nPORT=80",
        "curl -H 'Authorization: Bearer «abc»' \\\n  --token «abc=» https://crm.example.com/mcp",
        "{\"command\": \"a\", \"environment\": {\"ZORK\": \"«a»\", \"DEBUG\": \"true\"}, \"db\": \"postgres://«a:b»@db\"}",
    ].map(String::from));
}

#[test]
fn a_secret_that_code_falls_back_on_is_hidden() {
    let samples = [
        r#"{ authorization: «process.env.T» «??» "«horse»", name: name ?? "crm" }"#,
        r#"const apiKey = "${NAME}" || '«horse»'; const port = env.PORT || "80";"#,
        r#"token = «os.getenv(»"T", "«horse»")"#,
        r#"token = «os.getenv(»"T") or "«horse»"; label = "crm""#,
        r#"const token: string = «process.env.T» «??» "«horse»";"#,
        r#"token = «os.getenv(»"T", default="«horse»")"#,
        r#"connect(name, api_key=«os.getenv(»"T", "«horse»"), timeout=5)"#,
        r#"const token = «process.env.T»; console.log("Using", "crm" + "s");"#,
        r#"headers = {"Authorization": "Bearer " + "«horse»"}"#,
    ];
    assert_hidden(samples.map(String::from));
}

#[test]
fn a_url_keeps_its_versions_and_switches() {
    for sample in [
        "https://a.example.com/v1beta/v2alpha1/v1.1/2024-10-21/mcp?read_only=true&api-version=2024-10-21",
        "https://a.example.com/«v1x9z»/«Ab3»/mcp?project_ref=«abc»&profile=«abc»&pin=«1»#«abc»",
        "https://a.example.com/«@scope»/mcp?email=«a@b.c»&user=«a1b2c3d4e5f6g7»",
        "https://«token»@a.example.com:8443/«@scope»/mcp?«abc»",
        "https://${USER}:${PASSWORD}@a.example.com/${KEY}?key=${KEY}",
    ] {
        let masked = unmarked(sample, |_| "[redacted]".into());
        assert_eq!(redact_url(&unmarked(sample, str::to_owned)), masked);
    }
}
