use mcpwire::json::{
    Fields, Json, NotJson, Object, Raw, Unreadable, check_keys_throughout, well_formed,
};
use mcpwire::scrub::Scrubber;
use serde_json::Value;
use serde_json::value::RawValue;

fn raw(text: &str) -> Raw<'_> {
    Raw::parse(text).unwrap()
}

#[test]
fn every_valid_object_is_split_whatever_its_keys_and_spacing() {
    let text = " { \"\\ud800\" : [ 1 , { } ] ,\n\"a\":-1.5e3,\"\":\"}\" , \"a\" : null } ";
    let entries: Vec<_> = raw(text).entries().map(|(key, value)| (key, value.text())).collect();
    let expected = [("\u{fffd}", "[ 1 , { } ]"), ("a", "-1.5e3"), ("", "\"}\""), ("a", "null")];
    assert_eq!(entries, expected.map(|(key, value)| (key.into(), value)));
    assert_eq!(entries[0].1, Fields::parse(text).unwrap().get("\u{fffd}").text());
    assert_eq!(raw(entries[0].1).items().map(Raw::text).collect::<Vec<_>>(), ["1", "{ }"]);
}

#[test]
fn an_object_that_two_parsers_could_read_differently_is_refused() {
    let problem = |text| Object::parse(text).and_then(|object| object.spelt(&["tools"])).err();
    for text in [r#"{"a":1,"\u0061":2}"#, r#"{"name":1,"NAME":2}"#, r#"{"s":1,"ſ":2}"#] {
        assert!(matches!(problem(text), Some(Unreadable::RepeatedKey(_))), "{text}");
    }
    for text in [r#"{"\ud800":0}"#, r#"{"a\u0000b":0}"#, r#"{"Tools":0}"#, r#"{"toolſ":0}"#] {
        assert!(matches!(problem(text), Some(Unreadable::AmbiguousKey(_))), "{text}");
    }
    assert!(matches!(problem("[]"), Some(Unreadable::WrongType(_))));
    assert!(matches!(problem(r#"{"a":NaN}"#), Some(Unreadable::Syntax { .. })));
    assert_eq!(problem(r#"{"tools":[],"nextCursor":"😀"}"#), None);
    assert!(Object::parse(r#"{"name":"erase\udc00"}"#).unwrap().name("name").is_err());
}

#[test]
fn a_key_given_twice_is_found_at_any_depth() {
    let twice = r#"{"a":[{"x":"}"},{"b":{"x":1}, "x":2, "\u0078" :3}]}"#;
    assert_eq!(check_keys_throughout(raw(twice)), Err(Unreadable::RepeatedKey("x".into())));
    let once =
        r#"{"id":{"id":["id","id"]},"ID":"{\"a\":1,\"a\":2}","b":[{"a":1},{"a":2}],"Stra�e":1}"#;
    assert_eq!(check_keys_throughout(raw(once)), Ok(()));
}

#[test]
fn only_lone_surrogates_are_replaced() {
    assert_eq!(
        well_formed(r#"["\ud83c\udf89\ud83c", "\udf89\ud83c\u0041", "\\ud83c"]"#),
        r#"["\ud83c\udf89\ufffd", "\ufffd\ufffd\u0041", "\\ud83c"]"#
    );
}

#[test]
fn secrets_that_overlap_or_nest_leave_no_piece_behind() {
    let mut scrubber = Scrubber::default();
    for secret in ["abcdef", "defghi", "https://x.test/abcdef/mcp", "é/\"ü", "84729103"] {
        scrubber.add(secret);
    }
    assert_eq!(scrubber.text("<abcdefghi> abcde"), "<[redacted]> abcde");
    assert_eq!(scrubber.text("https://x.test/abcdef/mcp."), "[redacted].");
    assert_eq!(scrubber.text(r#"é\/\"ü é/"ü"#), "[redacted] [redacted]");
    assert_eq!(
        scrubber.json(r#"[84729103,"a",184729103,84729103]"#),
        r#"["[redacted]","a",184729103,"[redacted]"]"#
    );
    assert_eq!(scrubber.json(r#"{"a":"\u0061bcdef!"}"#), r#"{"a":"[redacted]!"}"#);
}

/// Every kind of token, whole and broken.
const PIECES: &[&str] = &[
    "{", "}", "[", "]", ",", ":", " ", "\n", "\r", "\t", "\u{c}", "\0", "\u{1f}", "\u{7f}", "\"",
    "\"", "\\", "\\n", "\\/", "\\b", "\\x", "\\u", "\\u00e9", "\\uD83D", "\\ude00", "\\u12g4", "é",
    "😀", "0", "1", "-", "+", ".", "e", "E", "true", "false", "null", "tru", "\"key\":",
    "eight by", "\u{feff}",
];

#[test]
fn the_grammar_agrees_with_serde_json() {
    let seeds = [
        r#"{"a":[1,-0.5e+3,true,false,null,{},[]],"long enough for a word":"é\n\"\ud83d\ude00"}"#,
        r#" [ {"a" : {"b":[ [ ] ]}} , "\\" , 0 ] "#,
        r#""a string that spans several words \u0041\t""#,
        "10.25E2",
        "{}",
    ];
    let (mut random, mut valid) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..300_000 {
        let mut text = random.choice(seeds).unwrap().to_owned();
        for _ in 0..random.usize(0..4) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let end = text.floor_char_boundary(start + random.usize(0..3));
            text.replace_range(
                start..end,
                if random.bool() { random.choice(PIECES).unwrap() } else { "" },
            );
        }
        let theirs = serde_json::from_str::<&RawValue>(&text).ok().map(RawValue::get);
        let ours = Raw::parse(&text).ok();
        assert_eq!(ours.map(Raw::text), theirs, "{text:?}");
        assert_eq!(Fields::parse(&text).is_some(), ours.is_some_and(Raw::is_object), "{text:?}");
        // serde_json refuses half of a surrogate pair, and a number that no double holds.
        if let Some((ours, value)) =
            ours.zip(serde_json::from_str::<Value>(&well_formed(&text)).ok())
        {
            assert_eq!(rebuilt(ours), value, "{text:?}");
            valid += 1;
        }
        assert_eq!(Json::from(&text).to_text(), serde_json::to_string(&text).unwrap());
    }
    assert!(valid > 100_000, "{valid}");
}

fn rebuilt(value: Raw) -> Value {
    match value.str() {
        Some(text) => text.into(),
        None if value.is_list() => value.items().map(rebuilt).collect(),
        None if value.is_object() => {
            let fields = Fields::parse(value.text()).unwrap();
            assert!(
                fields.iter().map(|(_, field)| field).eq(value.entries().map(|(_, field)| field))
            );
            fields.iter().map(|(key, field)| (key, rebuilt(field))).collect()
        }
        None => serde_json::from_str(value.text()).unwrap(),
    }
}

#[test]
fn a_fault_has_its_place_and_depth_has_its_limit() {
    assert_eq!(Raw::parse("{\n  \"a\": NaN}"), Err(NotJson { line: 2, column: 8 }));
    let fits = |levels| Fields::parse_within(r#"{"a":[{}],"b":"[[[["}"#, levels).is_some();
    assert_eq!([0, 2, 3].map(fits), [false, false, true]);
    assert!(Raw::parse(&["[".repeat(1 << 20), "]".repeat(1 << 20)].concat()).is_ok());
}

#[test]
fn a_secret_is_masked_whatever_it_begins_with_and_wherever_it_stands() {
    let letters = || ('\0'..='\u{7f}').chain(['é', '€', '😀']);
    for (first, second) in letters().flat_map(|first| letters().map(move |next| (first, next))) {
        let (secret, mut scrubber) = (format!("{first}{second}-key"), Scrubber::default());
        scrubber.add(&secret);
        let text = format!("{secret}ß{first}ß{secret}");
        assert_eq!(scrubber.text(&text), format!("[redacted]ß{first}ß[redacted]"), "{secret:?}");
    }
}
