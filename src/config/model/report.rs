//! Findings as rules report them.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hasher};

use serde_json::Value;

use super::diagnostic::{Diagnostic, Severity};
use super::limit::Limit;
use super::names::{closest, quoted};
use super::repair::{Change, Repair};
use super::rule::Rule;

/// Of each severity, so that no number of warnings can crowd out an error.
pub const MOST_FINDINGS: usize = 300;
/// For one pass of `fix`.
const MOST_REPAIRS: usize = 20_000;

#[derive(Debug)]
pub struct Finding {
    pub diagnostic: Diagnostic,
    pub on_key: bool,
    pub repair: Option<Repair>,
}

impl Finding {
    /// Points at the key instead of its value.
    pub fn on_key(&mut self) -> &mut Self {
        self.on_key = true;
        self
    }

    /// Offers a fix. It is safe if it `is_meant` beyond doubt, cannot widen access, and the target
    /// is known.
    pub fn fix(&mut self, is_meant: bool, title: impl Into<String>, change: Change) {
        self.offer(is_meant, title.into(), change, &Value::Null);
    }

    /// Offers the right name for a key that holds `value`.
    pub fn rename(&mut self, name: &str, value: &Value) {
        self.offer(true, format!("Rename to `{name}`"), Change::RenameKey(name.into()), value);
    }

    /// Notes that its fix is right whichever provider gets the config.
    pub fn for_any_target(&mut self) {
        self.repair.iter_mut().for_each(|repair| repair.needs_target = false);
    }

    fn offer(&mut self, is_meant: bool, title: String, change: Change, held: &Value) {
        let safe = is_meant && change.keeps_access(&self.diagnostic.path, held);
        self.repair = Some(Repair { title, safe, needs_target: true, change });
    }

    /// Offers the name that was probably meant.
    pub fn suggest(&mut self, meant: &str, change: Change) {
        self.diagnostic.message += &format!(" Did you mean {}?", quoted(meant));
        self.fix(false, format!("Write {}", quoted(meant)), change);
    }
}

/// Comparing every stray name with every known one is quadratic, and nobody reads many hints.
#[derive(Default)]
pub struct Suggestions(usize);

impl Suggestions {
    pub fn closest<'a>(
        &mut self,
        name: &str,
        known: impl Iterator<Item = &'a str>,
    ) -> Option<&'a str> {
        const MOST: usize = 20;
        self.0 += 1;
        (self.0 <= MOST).then(|| closest(name, known)).flatten().filter(|meant| *meant != name)
    }

    pub fn for_value<'a>(
        &mut self,
        finding: &mut Finding,
        name: &str,
        known: impl Iterator<Item = &'a str>,
    ) {
        if let Some(meant) = self.closest(name, known) {
            finding.suggest(meant, Change::Replace(meant.into()));
        }
    }
}

#[derive(Debug, Default)]
pub struct Report {
    /// Set while an input is read to be written anew, so that whatever is not read is lost.
    pub drops_unread: bool,
    /// Set if the target was stated or is beyond doubt, and not only guessed.
    pub knows_target: bool,
    findings: Vec<Finding>,
    /// How many findings there are of each severity, kept or not.
    counts: [usize; 3],
    /// The latest finding that was not kept, for its rule to finish.
    overflow: Option<Finding>,
    keeps_only_repairs: bool,
    keeps_all: bool,
    /// The index of the first finding that is about an output, whose repair cannot fit the input.
    output_starts: Option<usize>,
    has_duplicate_keys: bool,
    /// Hashes, since the paths under a long key would each repeat it.
    unreadable: HashSet<u64>,
    doubtful: HashSet<String>,
    spent: HashMap<Limit, usize>,
    exceeded: Option<(Limit, String)>,
}

/// How far a report had got.
pub struct Mark {
    kept: usize,
    counts: [usize; 3],
}

fn hash(path: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(path.as_bytes());
    hasher.finish()
}

impl Report {
    /// Keeps the findings that have a safe repair, far past the usual number, and no others.
    pub fn of_repairs() -> Self {
        Self { keeps_only_repairs: true, ..Self::default() }
    }

    /// For findings that are sifted before they go into another report. The limits bound their number.
    #[cfg(feature = "parsers")]
    pub fn of_all() -> Self {
        Self { keeps_all: true, ..Self::default() }
    }

    pub fn add(
        &mut self,
        rule: &Rule,
        severity: Severity,
        path: &str,
        message: impl Into<String>,
    ) -> &mut Finding {
        let diagnostic = Diagnostic::new(rule.code, severity, path, message.into());
        self.push(Finding { diagnostic, on_key: false, repair: None })
    }

    pub fn push(&mut self, finding: Finding) -> &mut Finding {
        // A rule gives its repair after it reports, so only now is the last one known.
        if self.keeps_only_repairs && self.findings.last().is_some_and(|last| !self.is_safe(last)) {
            self.findings.pop();
        }
        let severity = finding.diagnostic.severity;
        let has_room = self.has_room(severity);
        self.counts[severity as usize] += 1;
        if has_room { self.findings.push_mut(finding) } else { self.overflow.insert(finding) }
    }

    /// Whether one more finding would be kept.
    pub fn has_room(&self, severity: Severity) -> bool {
        if self.keeps_only_repairs {
            !self.has_duplicate_keys && self.findings.len() < MOST_REPAIRS
        } else {
            self.keeps_all || self.counts[severity as usize] < MOST_FINDINGS
        }
    }

    /// How many findings were not kept.
    pub fn omitted(&self) -> usize {
        self.counts.iter().map(|count| count.saturating_sub(MOST_FINDINGS)).sum()
    }

    pub fn error(&mut self, rule: &Rule, path: &str, message: impl Into<String>) -> &mut Finding {
        self.add(rule, Severity::Error, path, message)
    }

    pub fn warning(&mut self, rule: &Rule, path: &str, message: impl Into<String>) -> &mut Finding {
        self.add(rule, Severity::Warning, path, message)
    }

    pub fn info(&mut self, rule: &Rule, path: &str, message: impl Into<String>) -> &mut Finding {
        self.add(rule, Severity::Info, path, message)
    }

    /// An error where the refusal is `known`, else a warning.
    pub fn error_if(
        &mut self,
        known: bool,
        rule: &Rule,
        path: &str,
        message: impl Into<String>,
    ) -> &mut Finding {
        self.add(rule, if known { Severity::Error } else { Severity::Warning }, path, message)
    }

    pub fn has_errors(&self) -> bool {
        self.error_count() > 0 || self.exceeded.is_some()
    }

    pub fn error_count(&self) -> usize {
        self.counts[Severity::Error as usize]
    }

    pub fn mark(&self) -> Mark {
        Mark { kept: self.findings.len(), counts: self.counts }
    }

    /// Makes warnings of the errors since `mark`, once what they are about has been left out.
    pub fn excuse_since(&mut self, mark: Mark) {
        let [errors, warnings, infos] = std::mem::replace(&mut self.counts, mark.counts);
        for mut finding in self.findings.split_off(mark.kept) {
            if finding.diagnostic.is_error() {
                finding.diagnostic.severity = Severity::Warning;
            }
            self.push(finding);
        }
        let earlier = self.error_count();
        self.counts = [earlier, warnings + errors - earlier, infos];
    }

    /// Whether `total` is within the limit. If not, the input is refused, and all work on it may stop.
    pub fn fits(&mut self, limit: Limit, total: usize, path: &str) -> bool {
        if total > limit.most() {
            self.exceeded.get_or_insert_with(|| (limit, path.to_owned()));
        }
        self.exceeded.is_none()
    }

    /// As [`fits`](Self::fits), for a limit that the parts of an input share.
    pub fn spend(&mut self, limit: Limit, amount: usize, path: &str) -> bool {
        let spent = self.spent.entry(limit).or_default();
        *spent = spent.saturating_add(amount);
        let total = *spent;
        self.fits(limit, total, path)
    }

    /// The first limit that was passed, and where.
    pub fn exceeded(&self) -> Option<(Limit, &str)> {
        self.exceeded.as_ref().map(|(limit, path)| (*limit, path.as_str()))
    }

    /// Notes that the findings from here on are about what is made of the input.
    pub fn start_output(&mut self) {
        self.drops_unread = false;
        self.output_starts = Some(self.findings.len());
    }

    pub fn adopt_errors(&mut self, other: Self) {
        self.exceeded = self.exceeded.take().or(other.exceeded);
        for finding in other.findings.into_iter().filter(|finding| finding.diagnostic.is_error()) {
            self.push(finding);
        }
        let errors = Severity::Error as usize;
        self.counts[errors] += other.counts[errors].saturating_sub(MOST_FINDINGS);
    }

    /// Notes that a value was reported and left out, so that no rule calls it missing as well.
    pub fn mark_unreadable(&mut self, path: &str) {
        self.unreadable.insert(hash(path));
    }

    pub fn is_unreadable(&self, path: &str) -> bool {
        self.unreadable.contains(&hash(path))
    }

    /// Notes a value that may not be meant as it was read, so that no fix at or inside it is safe.
    pub fn mark_doubtful(&mut self, path: &str) {
        self.doubtful.insert(path.to_owned());
    }

    /// With a key twice, an edit could land on the one that does not count, so none is offered.
    pub fn mark_duplicate_key(&mut self) {
        self.has_duplicate_keys = true;
    }

    fn is_safe(&self, finding: &Finding) -> bool {
        let path = &finding.diagnostic.path;
        let mut ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
        let fits_target = |repair: &Repair| self.knows_target || !repair.needs_target;
        finding.repair.as_ref().is_some_and(|repair| repair.safe && fits_target(repair))
            && !ends.any(|end| self.doubtful.contains(&path[..end]))
    }

    /// The findings, without the repairs that the input as a whole makes risky.
    pub fn into_findings(mut self) -> Vec<Finding> {
        let mut findings = std::mem::take(&mut self.findings);
        for (index, finding) in findings.iter_mut().enumerate() {
            let is_about_output = self.output_starts.is_some_and(|first| index >= first);
            let safe = self.is_safe(finding);
            finding.repair.take_if(|_| self.has_duplicate_keys || is_about_output);
            if let Some(repair) = &mut finding.repair {
                (repair.safe, repair.needs_target) = (safe, false);
            }
        }
        findings
    }
}
