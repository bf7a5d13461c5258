//! Making chosen calls go wrong.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;
use tokio::sync::watch;

use super::{Answer, Call, Scope, signal};
use crate::eventually;
use crate::iam::matches;

type Shared<T> = Box<dyn Fn(&Call) -> T + Send + Sync>;

/// Chooses calls: by default the first of this test's that matches. One of its verbs then sets the fault. A test
/// fails at its end if a fault never fired, unless that is `optional`.
#[must_use]
pub struct Trap {
    scope: Arc<Scope>,
    label: String,
    filters: Vec<Shared<bool>>,
    skip: usize,
    times: usize,
    optional: bool,
}

/// A fault that is set. Dropping it leaves it set.
#[derive(Clone)]
pub struct Fault(Arc<Rule>);

pub(crate) struct Rule {
    label: String,
    filters: Vec<Shared<bool>>,
    /// Which of the matching calls it hits.
    turns: std::ops::Range<usize>,
    optional: bool,
    effect: Effect,
    seen: AtomicUsize,
    hits: Mutex<Vec<Call>>,
    lifted: watch::Sender<bool>,
}

enum Effect {
    Answer(Shared<Answer>),
    Edit(Box<dyn Fn(&mut Value) + Send + Sync>),
    Before(Shared<BoxFuture<'static, ()>>),
    LoseReply,
    Hang,
    Hold,
    KillBefore,
    KillAfter,
}

impl Trap {
    pub(crate) fn new(scope: &Arc<Scope>, action: &str) -> Self {
        let pattern = action.to_owned();
        let filters: Vec<Shared<bool>> =
            vec![Box::new(move |call| matches(&pattern, &call.action))];
        Self {
            scope: scope.clone(),
            label: action.to_owned(),
            filters,
            skip: 0,
            times: 1,
            optional: false,
        }
    }

    pub fn when(mut self, filter: impl Fn(&Call) -> bool + Send + Sync + 'static) -> Self {
        self.filters.push(Box::new(filter));
        self
    }

    /// Only calls whose address or body holds `text`.
    pub fn about(mut self, text: &str) -> Self {
        self.label += &format!(" about {text}");
        let text = text.to_owned();
        self.when(move |call| call.mentions(&text))
    }

    /// Only calls that `binary` makes.
    pub fn by(mut self, binary: &str) -> Self {
        self.label += &format!(" by {binary}");
        let binary = binary.to_owned();
        self.when(move |call| call.binary == binary)
    }

    /// Only calls in the account and Region of `site`.
    pub fn at(self, site: &crate::Site) -> Self {
        let (account, region) = (site.account().to_owned(), site.region().to_owned());
        self.when(move |call| call.account == account && call.region == region)
    }

    /// Lets this many matching calls pass first.
    pub fn skip(self, skip: usize) -> Self {
        Self { skip, ..self }
    }

    /// Hits this many calls. Each of the SDK's attempts is a call.
    pub fn times(self, times: usize) -> Self {
        Self { times, ..self }
    }

    /// Hits every matching call until it is lifted.
    pub fn always(self) -> Self {
        self.times(usize::MAX)
    }

    /// The test may end with it unfired.
    pub fn optional(self) -> Self {
        Self {
            optional: true,
            ..self
        }
    }

    /// Answers with this AWS error, and does not apply the call.
    pub fn reject(self, status: u16, code: &str) -> Fault {
        let code = code.to_owned();
        self.answer(move |call| Answer::error(call, status, &code, "Refused by the testbed"))
    }

    /// Answers as IAM does. This is no finding against the role.
    pub fn deny(self) -> Fault {
        self.answer(Answer::denied)
    }

    pub fn throttle(self) -> Fault {
        self.answer(Answer::throttled)
    }

    /// Answers in place of AWS.
    pub fn answer(self, answer: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> Fault {
        self.set(Effect::Answer(Box::new(answer)))
    }

    /// Applies the call, and changes the JSON of its answer.
    pub fn edit(self, edit: impl Fn(&mut Value) + Send + Sync + 'static) -> Fault {
        self.set(Effect::Edit(Box::new(edit)))
    }

    /// Applies the call, and closes the connection without answering.
    pub fn lose_reply(self) -> Fault {
        self.set(Effect::LoseReply)
    }

    /// Neither applies the call nor answers it.
    pub fn hang(self) -> Fault {
        self.set(Effect::Hang)
    }

    /// Keeps the call until the fault is lifted, and then applies it, even if its caller has given up.
    pub fn hold(self) -> Fault {
        self.set(Effect::Hold)
    }

    /// Runs something, such as someone else's write, and then applies the call.
    pub fn before<F: Future<Output = ()> + Send + 'static>(
        self,
        run: impl Fn() -> F + Send + Sync + 'static,
    ) -> Fault {
        self.set(Effect::Before(Box::new(move |_| run().boxed())))
    }

    /// Adds latency.
    pub fn delay(self, time: Duration) -> Fault {
        self.before(move || tokio::time::sleep(time))
    }

    /// Kills the calling process, and does not apply the call.
    pub fn kill_before(self) -> Fault {
        self.when(|call| call.pid.is_some()).set(Effect::KillBefore)
    }

    /// Applies the call, and kills the calling process before it hears the answer.
    pub fn kill_after(self) -> Fault {
        self.when(|call| call.pid.is_some()).set(Effect::KillAfter)
    }

    fn set(self, effect: Effect) -> Fault {
        let rule = Arc::new(Rule {
            label: self.label,
            filters: self.filters,
            turns: self.skip..self.skip.saturating_add(self.times),
            optional: self.optional,
            effect,
            seen: 0.into(),
            hits: Mutex::default(),
            lifted: watch::Sender::new(false),
        });
        self.scope.state().rules.push(rule.clone());
        Fault(rule)
    }
}

impl Fault {
    /// The calls that it has hit.
    pub fn hits(&self) -> Vec<Call> {
        self.0.hits.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn assert_fired(&self) {
        assert!(
            !self.hits().is_empty(),
            "the fault on {} never fired",
            self.0.label
        );
    }

    /// Waits for its first hit.
    pub async fn fired(&self) -> Call {
        eventually(&format!("the fault on {}", self.0.label), async || {
            self.hits().into_iter().next()
        })
        .await
    }

    /// It hits no more calls, and lets go of those that it holds.
    pub fn lift(&self) {
        self.0.lifted.send_replace(true);
    }
}

impl Rule {
    /// Lifts it, and says so if it should have fired and did not.
    pub(super) fn close(&self) -> Option<String> {
        self.lifted.send_replace(true);
        let missed = self.hits.lock().unwrap().is_empty() && !self.optional;
        missed.then(|| format!("the fault on {} never fired", self.label))
    }

    fn hit(&self, call: &Call) -> bool {
        let chosen = !*self.lifted.borrow() && self.filters.iter().all(|filter| filter(call));
        let hit = chosen && self.turns.contains(&self.seen.fetch_add(1, SeqCst));
        if hit {
            self.hits.lock().unwrap().push(call.clone());
        }
        hit
    }

    async fn lifting(&self) {
        let _ = self.lifted.subscribe().wait_for(|lifted| *lifted).await;
    }
}

/// Offers the call to each fault in the order they were set. One that decides the answer hides it from the rest.
pub(super) async fn interfere(
    scope: &Scope,
    call: &Call,
    apply: impl Future<Output = Answer>,
) -> Option<Answer> {
    let kill = || signal(call.pid.expect("a trap for known processes"), "KILL");
    let rules = scope.state().rules.clone();
    for rule in rules {
        if !rule.hit(call) {
            continue;
        }
        match &rule.effect {
            Effect::Before(run) => run(call).await,
            Effect::Hold => rule.lifting().await,
            Effect::Answer(answer) => return Some(answer(call)),
            Effect::Edit(edit) => return Some(apply.await.edited(edit)),
            Effect::Hang => return rule.lifting().map(|()| None).await,
            Effect::LoseReply => return apply.map(|_| None).await,
            Effect::KillBefore => {
                kill();
                return None;
            }
            Effect::KillAfter => {
                apply.await;
                kill();
                return None;
            }
        }
    }
    Some(apply.await)
}
