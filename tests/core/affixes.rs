//! `starts_with` and `ends_with`, against the parsers that servers use.

use fastrand::Rng;
use mailparse::{MailAddr, addrparse};
use mcpwire::config::condition::Truth::{False, InDoubt, True};
use mcpwire::config::condition::{Condition, Scalar, Truth};
use percent_encoding::percent_decode_str;
use serde_json::{from_value, json};
use typed_path::{Utf8UnixPath, Utf8WindowsPath};
use url::Url;

const STARTS: &str = "starts_with";
const ENDS: &str = "ends_with";

fn truth(comparison: &str, operand: &str, value: &str) -> Truth {
    let condition: Condition = from_value(json!({ comparison: operand })).unwrap();
    condition.test(Some(&Scalar::Text(value.into())))
}

fn expect(comparison: &str, operand: &str, groups: &[(Truth, &[&str])]) {
    for (expected, values) in groups {
        for value in *values {
            assert_eq!(truth(comparison, operand, value), *expected, "{operand:?} on {value:?}");
        }
    }
}

#[test]
fn a_path_that_may_lead_elsewhere_is_in_doubt() {
    let inside =
        ["/public/", "/public/a..b", "/public/..a", "/public/a b/é@2x.png", "/public/./5%.txt"];
    let leaving = [
        "/public/../secret",
        "/public/..",
        "/public/%2e%2E/a",
        "/public/.%252e%2fa",
        "/public/..\\a",
        "/public/..;/a",
        "/public/.\t./a",
        "/public/.. /a",
        "/public/．．／a",
        "/public/‥/a",
        "/public/%c0%ae%c0%ae/a",
        "/public/%u002e%u002e/a",
        "/public/..?a",
        "/public/a\n/secret",
        "/public/%2525252e%2525252e/a",
        "/public/a%00",
    ];
    let entering = [
        "/a/../public/b",
        "//public/a",
        "/./public/a",
        "/%70ublic/a",
        "/PUBLIC/a",
        "public/a",
        "/public",
    ];
    expect(
        STARTS,
        "/public/",
        &[
            (True, &inside),
            (False, &["/secret", "/public-old/a", ""]),
            (InDoubt, &leaving),
            (InDoubt, &entering),
        ],
    );
    expect(STARTS, "../shared/", &[(True, &["../shared/a"]), (InDoubt, &["../shared/../a"])]);
    expect(
        STARTS,
        "/",
        &[(True, &["/a"]), (False, &["a/b"]), (InDoubt, &["//evil.test", "/\\evil.test"])],
    );
    expect(STARTS, "/home/.", &[(True, &["/home/.ssh"]), (False, &["/home/notes"])]);
    expect(
        STARTS,
        "C:\\data\\",
        &[(True, &["C:\\data\\a"]), (InDoubt, &["C:\\data\\..\\a", "c:/data/a"])],
    );
    expect(STARTS, "docs", &[(True, &["docs/a"]), (InDoubt, &["docs/../a"])]);
    let disguised =
        ["../a.pdf", "a.env?.pdf", "a.env#.pdf", "a.exe;.pdf", "a.pdf/", "a.pdf.", "A.PDF"];
    expect(
        ENDS,
        ".pdf",
        &[
            (True, &["a/b c.pdf", "https://ok.example/a.pdf", "a@2x.pdf"]),
            (False, &["a.txt"]),
            (InDoubt, &disguised),
        ],
    );
    expect(ENDS, "package.json", &[(True, &["src/package.json", "C:\\a\\package.json"])]);
}

#[test]
fn a_url_whose_host_may_be_another_is_in_doubt() {
    let own = [
        "https://ok.example",
        "https://ok.example/@me",
        "https://ok.example?to=a@b.test&u=https://c.test",
    ];
    let foreign = [
        "https://ok.example.evil.test/",
        "https://ok.example@evil.test/",
        "https://ok.example:1@evil.test",
        "https://ok.example\\@evil.test",
        "https://ok.example:8443/",
        "https://ok.example/a,https://evil.test",
    ];
    let respelt = [
        "HTTPS://OK.EXAMPLE/",
        "https:ok.example",
        "https:///ok.example",
        "https://%6fk.example/",
        "https://a@ok.example/",
        " https://ok.example/",
        "https://ⓞk.example/",
    ];
    expect(
        STARTS,
        "https://ok.example",
        &[
            (True, &own),
            (False, &["https://evil.test/ok.example"]),
            (InDoubt, &foreign),
            (InDoubt, &respelt),
        ],
    );
    expect(
        STARTS,
        "https://ok.example/",
        &[(InDoubt, &["https://ok.example:443/", "https://ok.example./", "https://ok.example?a"])],
    );
    expect(
        STARTS,
        "https://",
        &[(True, &["https://ok.example/a"]), (False, &["http://ok.example/"])],
    );
    expect(STARTS, "https://bücher.example/", &[(True, &["https://bücher.example/a"])]);
    expect(
        STARTS,
        "http://localhost:",
        &[(True, &["http://localhost:3000/"]), (InDoubt, &["http://localhost:1@evil.test"])],
    );
    expect(STARTS, "http://127.0.0.1/", &[(InDoubt, &["http://0x7f.1/", "http://2130706433/"])]);
    expect(STARTS, "s3://logs/", &[(True, &["s3://logs/2026/a"]), (False, &["s3://logs-old/a"])]);
    expect(
        STARTS,
        "ok.example",
        &[(True, &["ok.example/a"]), (InDoubt, &["ok.example.evil.test", "ok.example@evil.test"])],
    );
    let elsewhere = [
        "https://evil.test/.ok.example",
        "evil.test#.ok.example",
        "evil.test\\a.ok.example",
        "evil.test,a.ok.example",
        "https://a.ok.example/b",
        "a.ok.example:80",
    ];
    expect(
        ENDS,
        ".ok.example",
        &[
            (True, &["a.ok.example", "https://a.ok.example"]),
            (False, &["evil.test"]),
            (InDoubt, &elsewhere),
        ],
    );
}

#[test]
fn anything_but_one_plain_address_is_in_doubt() {
    let several = [
        "a@evil.test,b@ok.example",
        "a@evil.test b@ok.example",
        "a@evil.test;b@ok.example",
        "root,b@ok.example",
        "a@evil.test\r\nCc: b@ok.example",
        "<a@evil.test>b@ok.example",
        "\"a@evil.test\"@ok.example",
        "a%evil.test@ok.example",
        "evil.test!a@ok.example",
        "=?x?q?a=40evil.test=3e?=@ok.example",
        "a＠evil.test，b@ok.example",
        "https://evil.test/@ok.example",
    ];
    let respelt = [
        "b@ok.example,a@evil.test",
        "B <b@ok.example>",
        "b@OK.example",
        "b@ok.example.",
        "b@ok.example ",
    ];
    expect(
        ENDS,
        "@ok.example",
        &[
            (True, &["a@ok.example", "o'neil+news@ok.example", "josé.b@ok.example"]),
            (False, &["a@evil.test", "a@sub.ok.example", "a@ok.example.evil.test", "nobody"]),
            (InDoubt, &several),
            (InDoubt, &respelt),
        ],
    );
    expect(
        ENDS,
        "ok.example",
        &[(True, &["a@ok.example", "a@b.ok.example"]), (InDoubt, &["a@notok.example"])],
    );
    expect(
        STARTS,
        "help@ok.example",
        &[(True, &["help@ok.example"]), (InDoubt, &["help@ok.example.evil.test"])],
    );
    expect(
        STARTS,
        "help",
        &[(True, &["help@ok.example"]), (InDoubt, &["help@ok.example,a@evil.test"])],
    );
}

#[test]
fn a_rule_that_refuses_is_not_missed_by_another_spelling() {
    for (comparison, operand, values) in [
        (STARTS, "file:", &["FILE:///etc/passwd", " file:///a", "fi\tle:///a"][..]),
        (STARTS, "/secret/", &["file:///secret/a", "C:/secret/a", "//host/secret/a"]),
        (STARTS, "C:\\secret\\", &["\\secret\\a", "C:secret\\a", "\\\\?\\C:\\secret\\a"]),
        (STARTS, "https://bücher.example/", &["https://xn--bcher-kva.example/a"]),
        (STARTS, "https://ok.example:443/", &["https://ok.example/a"]),
        (STARTS, "http://localhost:", &["http://localhost/"]),
        (STARTS, "/données/", &["/donne\u{301}es/a"]),
        (ENDS, ".env", &["a/.env::$DATA", "a;b.ENV"]),
    ] {
        expect(comparison, operand, &[(InDoubt, values)]);
    }
    expect(STARTS, "https://ok.example:443/", &[(False, &["https://other.example/"])]);
    expect(STARTS, "C:\\", &[(False, &["D:\\a", "notes"])]);
}

#[test]
fn no_second_location_passes_behind_the_first() {
    let hosts = ["//evil.test/.ok.example", "/\\evil.test/.ok.example", "intranet/.ok.example"];
    expect(ENDS, ".ok.example", &[(InDoubt, &hosts)]);
    expect(STARTS, "/public/", &[(InDoubt, &["/public/a,/secret/b", "/public/a /secret/b"])]);
    expect(
        STARTS,
        "localhost",
        &[(True, &["localhost:80/a"]), (InDoubt, &["localhost.evil.test", "localhost@evil.test"])],
    );
}

#[test]
fn ordinary_file_names_are_decided() {
    expect(ENDS, ".pdf", &[(True, &["Invoice #12.pdf"])]);
    expect(ENDS, ".test.ts", &[(True, &["packages/@scope/a.test.ts", "2026/a.test.ts"])]);
    expect(STARTS, "[bot]", &[(True, &["[bot] see a/b ..."]), (False, &["see ../a"])]);
    expect(STARTS, "SELECT ", &[(True, &["SELECT 1 WHERE a LIKE '%c1%'"])]);
}

#[test]
fn plain_text_is_compared_as_it_is() {
    let sql = "SELECT a, b FROM t\nWHERE mail IN ('a@b.test', 'c@d.test') AND name LIKE '%de%'";
    expect(STARTS, "SELECT ", &[(True, &[sql]), (False, &["select 1", "DROP t"])]);
    expect(STARTS, "Re:", &[(True, &["Re: well... ask a@b.test or c@d.test ..."])]);
    expect(ENDS, "Thanks.", &[(True, &["Is https://a@b.test down?\nThanks."])]);
    expect(STARTS, "@acme", &[(True, &["@acme/tool@1.2"])]);
    expect(STARTS, "v1.", &[(True, &["v1.2.3"]), (False, &["v10.0"])]);
}

/// `readings` says whether the value meets the condition's aim, for each parser that takes it.
fn agrees_with(
    (comparison, operand): (&str, &str),
    usual: &[&str],
    odd: &[&str],
    readings: fn(&str) -> Vec<bool>,
) {
    let mut answers = [0; 2];
    for seed in 0..20_000 {
        let mut random = Rng::with_seed(seed);
        let mut parts = usual.to_vec();
        for _ in 0..random.usize(..5) {
            let at = random.usize(..=parts.len());
            let replaced = at..parts.len().min(at + random.usize(..2));
            parts.splice(replaced, random.choice(odd).copied());
        }
        let value = parts.concat();
        let truth = truth(comparison, operand, &value);
        if truth != InDoubt {
            let readings = readings(&value);
            let agree = readings.iter().all(|reading| *reading == (truth == True));
            assert!(agree, "seed {seed}: {value:?} is {truth:?}, and is read as {readings:?}");
            answers[usize::from(truth == True)] += usize::from(!readings.is_empty());
        }
    }
    assert!(answers.iter().all(|count| *count > 200), "too few were decided: {answers:?}");
}

#[test]
fn no_path_parser_contradicts_an_answer() {
    let odd = [
        "/", "\\", ".", "..", "../", "/..", "%2e", "%2E%2e", "%252e", "%2f", "%5c", "%70", "\t",
        "\n", " ", "?", "#", "public", "secret", "p", "ublic",
    ];
    agrees_with((STARTS, "/public/"), &["/", "p", "ublic", "/", "a", "/", "b"], &odd, |value| {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let site = Url::parse("https://files.example/").unwrap();
        let spellings = [value.to_owned(), decode(value), decode(&decode(value))];
        let paths = spellings.iter().flat_map(|path| {
            let on_windows = Utf8WindowsPath::new("\\").join(path).normalize();
            [
                Some(Utf8UnixPath::new("/").join(path).normalize().into_string()),
                Some(on_windows.as_str().replace('\\', "/")),
                site.join(path).ok().map(|url| url.as_str().replace(site.as_str(), "/")),
            ]
        });
        paths.flatten().map(|path| (path + "/").starts_with("/public/")).collect()
    });
}

#[test]
fn no_url_parser_contradicts_an_answer() {
    let odd = [
        "/",
        "//",
        "\\",
        "@",
        ":",
        ":443",
        ":8443",
        ".",
        "?",
        "#",
        "%2e",
        "%40",
        "%2f",
        "\t",
        " ",
        ";",
        "evil.test",
        ".evil.test",
        "@evil.test",
        "evil.test@",
        "OK",
        "%6fk",
        "http",
        "HTTPS",
    ];
    let usual = ["https", ":", "/", "/", "ok", ".", "example", "/", "a"];
    fn origins(value: &str) -> impl Iterator<Item = (String, String)> {
        let whatwg = Url::parse(value)
            .ok()
            .and_then(|url| Some((url.scheme().to_owned(), url.host_str()?.to_owned())));
        let rfc_3986 = fluent_uri::Uri::parse(value).ok().and_then(|uri| {
            Some((uri.scheme().as_str().to_lowercase(), uri.authority()?.host().to_lowercase()))
        });
        whatwg
            .into_iter()
            .chain(rfc_3986)
            .map(|(scheme, host)| (scheme, host.trim_end_matches('.').into()))
    }
    agrees_with((STARTS, "https://ok.example"), &usual, &odd, |value| {
        origins(value).map(|(scheme, host)| scheme == "https" && host == "ok.example").collect()
    });
    agrees_with((ENDS, ".ok.example"), &["https://", "a", ".", "ok", ".example"], &odd, |value| {
        origins(value).map(|(_, host)| host.ends_with(".ok.example")).collect()
    });
}

#[test]
fn no_address_parser_contradicts_an_answer() {
    let odd = [
        ",",
        ";",
        " ",
        "<",
        ">",
        "(",
        ")",
        "\"",
        ":",
        "\\",
        "@",
        ".",
        "\r\n",
        "b",
        "OK",
        "evil.test",
        "b@evil.test",
        "<b@evil.test>",
        "b@ok.example",
    ];
    agrees_with((ENDS, "@ok.example"), &["a", "@", "ok", ".", "example"], &odd, |value| {
        let listed = addrparse(value).map(|list| list.into_inner()).unwrap_or_default();
        let recipients = listed.into_iter().flat_map(|entry| match entry {
            MailAddr::Single(one) => vec![one],
            MailAddr::Group(group) => group.addrs,
        });
        recipients
            .map(|one| one.addr.to_lowercase().trim_end_matches('.').ends_with("@ok.example"))
            .collect()
    });
}
