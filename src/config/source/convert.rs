//! `convert` and `readServers` for a file in any language.

use serde_json::Value;

use super::config::{Config, Form};
use super::file::File;
use super::find::Search;
use super::literal::{Kind, Literal};
use super::lower::lower;
use super::place::Placed;
use super::{languages, unknowns};
use crate::config::convert::{self, ConvertOptions, Converted, Servers, rewrite, servers_in};
use crate::config::model::{CheckOptions, Diagnostic, Report, Target};
use crate::config::read::rules::cannot_convert;
use crate::config::read::{Input, Language, Unparsable};

pub fn convert(input: Input, file: &File, options: &ConvertOptions) -> Converted {
    let Some((text, language)) = in_other_language(input, file) else {
        return convert::convert(input, options);
    };
    let (output, diagnostics) = with_config(text, language, options.from, |value, from, report| {
        rewrite(value, options, from, report)
    });
    let mut output = output.flatten();
    output.iter_mut().for_each(|(body, _)| unknowns::drop_stand_ins(body));
    Converted::new(output, diagnostics)
}

/// Runs `read` on the one config of a file that is not JSON.
pub fn with_config<T>(
    text: &str,
    language: Language,
    stated: Option<Target>,
    read: impl FnOnce(Value, Option<Target>, &mut Report) -> T,
) -> (Option<T>, Vec<Diagnostic>) {
    let config = match configs(text, language, stated).and_then(|all| as_one(text, all)) {
        Ok(config) => config,
        Err(refusal) => return (None, vec![*refusal]),
    };
    let mut placed = Placed::new(text, Report::default(), false);
    (with_value(&config, &mut placed, read), placed.finish().1)
}

pub fn read_servers(input: Input, file: &File, options: &CheckOptions) -> Servers {
    let Some((text, language)) = in_other_language(input, file) else {
        return convert::read_servers(input, options);
    };
    let configs = match configs(text, language, options.target) {
        Ok(configs) => configs,
        Err(refusal) => return Servers { diagnostics: vec![*refusal], ..Servers::default() },
    };
    let (mut placed, mut read) = (Placed::new(text, Report::default(), false), Servers::default());
    for config in &configs {
        let found = with_value(config, &mut placed, |value, from, report| {
            servers_in(&value, options, from, report)
        });
        if let Some((target, servers)) = found {
            read.target = read.target.or(target);
            read.servers.extend(servers);
        }
    }
    (read.ok, read.diagnostics) = placed.finish();
    read.servers.retain(|_| read.ok);
    read
}

fn in_other_language<'a>(input: Input<'a>, file: &File) -> Option<(&'a str, Language)> {
    let Input::Text(text) = input else { return None };
    Some((text, file.language(text))).filter(|(_, language)| *language != Language::Json)
}

fn configs(
    text: &str,
    language: Language,
    stated: Option<Target>,
) -> Result<Vec<Config>, Box<Diagnostic>> {
    let roots =
        languages::parse(text, language).map_err(|fault| fault.into_diagnostic(Some(text)))?;
    Ok(Search { text, stated, is_unchosen: false }.configs(roots))
}

/// Entries that stand apart are converted as one list.
fn as_one(text: &str, mut configs: Vec<Config>) -> Result<Config, Box<Diagnostic>> {
    let refusal = |message: &str, span| {
        let fault = Unparsable { rule: &cannot_convert::RULE, message: message.into(), span };
        Box::new(fault.into_diagnostic(Some(text)))
    };
    let is_entries = |config: &Config| {
        config.form != Form::Servers
            && (config.literal.tag().is_some_and(|tag| tag.contains("mcp"))
                || config.literal.object().is_none())
    };
    match &configs[..] {
        [] => Err(refusal("The input has no MCP servers to convert.", 0..0)),
        [_] => Ok(configs.remove(0)),
        [first, second, ..]
            if !configs
                .iter()
                .all(|config| is_entries(config) && config.target == first.target) =>
        {
            Err(refusal(
                "This is a second config. Convert one at a time.",
                second.literal.span.clone(),
            ))
        }
        _ => {
            let rest = configs.split_off(1).into_iter().map(|config| config.literal);
            let first = configs.remove(0);
            let span = first.literal.span.clone();
            let items =
                [first.literal].into_iter().chain(rest).flat_map(|literal| match literal.kind {
                    Kind::List(items) => items,
                    _ => vec![literal],
                });
            Ok(Config {
                literal: Literal { span, kind: Kind::List(items.collect()) },
                form: Form::Excerpt,
                ..first
            })
        }
    }
}

/// Runs `read` on a config, unless what is unknown in it could hold a restriction.
fn with_value<T>(
    config: &Config,
    placed: &mut Placed,
    read: impl FnOnce(Value, Option<Target>, &mut Report) -> T,
) -> Option<T> {
    let mut report = Report::of_all();
    if config.form == Form::Servers {
        report.error(
            &cannot_convert::RULE,
            "",
            "These servers are in no dialect. Give `build` another `target`.",
        );
    }
    let value = lower(&unknowns::resolve(config, &mut report), &mut report);
    let result = (!report.has_errors()).then(|| read(value, Some(config.target), &mut report));
    placed.add(config, report, |_| true);
    result
}
