//! Runs simulated releases, with a look at the end of every minute.

use std::hash::{DefaultHasher, Hash, Hasher};

use judge::{Evidence, Function, Verdict};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::baselines::RULES;
use crate::traffic::{self, Behaviour, Sample, Source};

#[derive(Clone, Copy)]
pub struct Case {
    pub functions: usize,
    /// To each function, each minute.
    pub calls: u32,
    pub error_rate: f64,
    pub outage: bool,
    pub minutes: usize,
    pub share: f64,
}

/// How the first function's new version behaves, given the release as it starts. `None` if all are healthy.
pub type Fault<'a> = Option<&'a dyn Fn(&Evidence, &[Source]) -> Behaviour>;

/// How many runs each way of judging undid. With a fault, an undo counts only if it names the faulty function.
#[derive(Clone, Copy, Default)]
pub struct Undone {
    pub runs: u32,
    pub judge: u32,
    pub baselines: [u32; 3],
}

pub struct Release {
    pub evidence: Evidence,
    /// What each function did in each minute.
    happened: Vec<Vec<[Sample; 2]>>,
    /// What the latest look saw of it.
    seen: Vec<Vec<[Sample; 2]>>,
}

impl Case {
    pub fn new(functions: usize, calls: u32, error_rate: f64, minutes: usize) -> Self {
        Self {
            functions,
            calls,
            error_rate,
            outage: false,
            minutes,
            share: 1.0,
        }
    }

    /// Each case has a seed of its own, so that adding one changes no other's figures.
    pub fn random(&self) -> SmallRng {
        let mut seed = DefaultHasher::new();
        (
            self.functions,
            self.calls,
            self.error_rate.to_bits(),
            self.outage,
            self.minutes,
        )
            .hash(&mut seed);
        SmallRng::seed_from_u64(seed.finish())
    }

    pub fn run(&self, runs: u32, fault: Fault) -> Undone {
        let (mut random, mut undone) = (
            self.random(),
            Undone {
                runs,
                ..Undone::default()
            },
        );
        for _ in 0..runs {
            let (judge, baselines) = self.run_once(fault, &mut random);
            undone.judge += u32::from(judge);
            undone
                .baselines
                .iter_mut()
                .zip(baselines)
                .for_each(|(total, fired)| *total += u32::from(fired));
        }
        undone
    }

    fn run_once(&self, fault: Fault, random: &mut SmallRng) -> (bool, [bool; 3]) {
        let mut release = Release::new(self, fault, random);
        let watched = if fault.is_some() { 1 } else { self.functions };
        let (mut undone, mut baselines) = (None, [false; 3]);
        for minutes in 2..=self.minutes {
            release.look(minutes, random);
            if undone.is_none() {
                let judgement = judge::judge(&release.evidence);
                let named = judgement.functions[..watched]
                    .iter()
                    .any(|finding| finding.verdict == Verdict::Worse);
                undone = (judgement.verdict == Verdict::Worse).then_some(named);
            }
            for (fired, rule) in baselines.iter_mut().zip(RULES) {
                *fired = *fired || release.seen[..watched].iter().any(|minutes| rule(minutes));
            }
        }
        (undone == Some(true), baselines)
    }
}

impl Release {
    pub fn new(case: &Case, fault: Fault, random: &mut SmallRng) -> Self {
        let source = |_| Source::new(f64::from(case.calls), case.error_rate, random);
        let mut sources: Vec<_> = (0..case.functions).map(source).collect();
        let functions = sources.iter().enumerate().map(|(index, source)| {
            let mut function = Function::new(format!("function-{index}"));
            function.latency = Some(source.latency());
            function
        });
        let evidence = Evidence::new(functions.collect(), case.share);
        let mut fault = fault.map(|fault| fault(&evidence, &sources));
        // The newest minute is never seen, so it is not drawn, and the outage ends before it.
        let minutes = case.minutes - 1;
        let outage = if case.outage {
            random.random_range(0..minutes - 1)
        } else {
            minutes
        };
        let happened = sources.iter_mut().map(|source| {
            let new = fault.take().unwrap_or(source.usual());
            (0..minutes)
                .map(|minute| source.minute(new, (outage..outage + 2).contains(&minute), random))
                .collect()
        });
        Self {
            happened: happened.collect(),
            seen: vec![Vec::new(); case.functions],
            evidence,
        }
    }

    /// Reads the metrics after this many minutes: the newest is invisible, and the one before is partial.
    pub fn look(&mut self, minutes: usize, random: &mut SmallRng) {
        for ((function, happened), seen) in self
            .evidence
            .functions
            .iter_mut()
            .zip(&self.happened)
            .zip(&mut self.seen)
        {
            seen.clear();
            seen.extend(&happened[..minutes - 2]);
            seen.push(happened[minutes - 2].map(|sample| sample.partial(random)));
            function.minutes.clear();
            function.minutes.extend(seen.iter().map(traffic::as_minute));
            function.environments = seen
                .iter()
                .map(|[_, new]| new.environments)
                .max()
                .unwrap_or(0);
        }
    }
}
