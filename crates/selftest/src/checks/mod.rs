//! The checks, and the stack that each runs in.

mod cancelling;
mod invoking;
mod judging;
mod landing;
mod questions;
mod transforming;
mod undoing;

use self::questions::reported;
use crate::outcome::Verdict;
use crate::scratch::Scratch;

/// The step that most stacks are created with.
const CREATE: &str = "create";

#[derive(Clone, Copy)]
pub(crate) enum Check {
    Create,
    Update,
    Canary,
    Pruning,
    FailingHook,
    Alarm,
    StackRollback,
    CancelledCreate,
    Invocation,
    ChangeSet,
    SsmReference,
    Macro,
    ProvisionedConcurrency,
    JudgeLogs,
    JudgeMetrics,
    Telemetry,
    FunctionUrl,
    PolicyAction,
    SameZip,
}

/// The end of each stack's name, and its checks in order. They start in this order.
pub(crate) const STACKS: [(&str, &[Check]); 8] = [
    (
        "land",
        &[Check::Create, Check::Update, Check::Canary, Check::Pruning],
    ),
    (
        "undo",
        &[Check::FailingHook, Check::Alarm, Check::StackRollback],
    ),
    ("warm", &[Check::ProvisionedConcurrency]),
    ("cancel", &[Check::CancelledCreate]),
    ("macro", &[Check::Macro]),
    (
        "invoke",
        &[Check::Invocation, Check::ChangeSet, Check::SsmReference],
    ),
    (
        "ask",
        &[
            Check::Telemetry,
            Check::FunctionUrl,
            Check::PolicyAction,
            Check::SameZip,
        ],
    ),
    ("judge", &[Check::JudgeLogs, Check::JudgeMetrics]),
];

impl Check {
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Canary => "canary",
            Self::Pruning => "pruning",
            Self::FailingHook => "failing-hook",
            Self::Alarm => "alarm",
            Self::StackRollback => "stack-rollback",
            Self::CancelledCreate => "cancelled-create",
            Self::Invocation => "invocation",
            Self::ChangeSet => "change-set",
            Self::SsmReference => "ssm-reference",
            Self::Macro => "macro",
            Self::ProvisionedConcurrency => "provisioned-concurrency",
            Self::JudgeLogs => "judge-logs",
            Self::JudgeMetrics => "judge-metrics",
            Self::Telemetry => "telemetry",
            Self::FunctionUrl => "function-url",
            Self::PolicyAction => "policy-action",
            Self::SameZip => "same-zip",
        }
    }

    pub async fn run(self, stack: &Scratch<'_>) -> Verdict {
        stack.go_on()?;
        match self {
            Self::Create => landing::create(stack).await,
            Self::Update => landing::update(stack).await,
            Self::Canary => landing::canary(stack).await,
            Self::Pruning => landing::pruning(stack).await,
            Self::FailingHook => undoing::failing_hook(stack).await,
            Self::Alarm => undoing::alarm(stack).await,
            Self::StackRollback => undoing::stack_rollback(stack).await,
            Self::CancelledCreate => cancelling::cancelled_create(stack).await,
            Self::Invocation => invoking::invocation(stack).await,
            Self::ChangeSet => invoking::change_set(stack).await,
            Self::SsmReference => invoking::ssm_reference(stack).await,
            Self::Macro => transforming::template_macro(stack).await,
            Self::ProvisionedConcurrency => landing::provisioned_concurrency(stack).await,
            Self::JudgeLogs => judging::by_logs(stack).await,
            Self::JudgeMetrics => judging::by_metrics(stack).await,
            Self::Telemetry => reported(questions::telemetry(stack).await),
            Self::FunctionUrl => reported(questions::function_url(stack).await),
            Self::PolicyAction => reported(questions::policy_action(stack).await),
            Self::SameZip => reported(questions::same_zip(stack).await),
        }
    }
}
