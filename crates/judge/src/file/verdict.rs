//! A verdict as JSON.

use serde::{Serialize, Serializer};

use super::form::PublicCounts;
use crate::judgement::{Judgement, Verdict};

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct PublicJudgement<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<&'a str>,
    verdict: Verdict,
    functions: Vec<PublicFinding<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct PublicFinding<'a> {
    key: &'a str,
    verdict: Verdict,
    reason: String,
    old: PublicCounts,
    new: PublicCounts,
}

impl Serialize for Judgement<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let functions = self.functions.iter().map(|finding| PublicFinding {
            key: &finding.function.key,
            verdict: finding.verdict,
            reason: finding.reason(),
            old: PublicCounts::of(finding.old),
            new: PublicCounts::of(finding.new),
        });
        let public = PublicJudgement {
            target: self.target,
            verdict: self.verdict,
            functions: functions.collect(),
        };
        public.serialize(serializer)
    }
}
