//! Where the facts are checked, and the functions that each one makes there.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use aws_sdk_lambda::error::ProvideErrorMetadata;
use aws_sdk_lambda::operation::create_function::builders::CreateFunctionFluentBuilder as Create;
use aws_sdk_lambda::types::{FunctionCode, Runtime};
use aws_types::SdkConfig;
use tokio::time::{Instant, sleep};

use crate::Stack;
use crate::function::{Function, package};

/// The key of the tag on everything that the suite makes. Its value is the scratch stack's name.
pub const TAG: &str = "lambda-release-contract";
/// A warm-up of provisioned concurrency has been seen to take eight minutes.
const PATIENCE: Duration = Duration::from_secs(20 * 60);

/// What all facts of one run share.
pub struct Setting {
    pub config: SdkConfig,
    pub stack: Stack,
    /// Whether facts may use provisioned concurrency, which is billed while it exists.
    pub provisioned: bool,
    pub capacity_provider: Option<String>,
    /// Told each new function's name. A stand-in sets there what AWS does unasked, such as a warm-up's length.
    pub on_function: Box<dyn Fn(&str)>,
    /// Once it is set, facts end at their next wait. No call is abandoned, so nothing appears after the clean-up.
    pub stop: Arc<AtomicBool>,
    named: Cell<u32>,
}

impl Setting {
    pub fn new(config: SdkConfig, stack: Stack) -> Self {
        let on_function = Box::new(|_: &str| {});
        Self {
            config,
            stack,
            provisioned: false,
            capacity_provider: None,
            on_function,
            stop: Arc::default(),
            named: Cell::new(0),
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Relaxed)
    }
}

/// One fact's share of a run.
pub struct Scene<'a> {
    pub setting: &'a Setting,
    pub lambda: aws_sdk_lambda::Client,
    functions: RefCell<Vec<String>>,
}

impl<'a> Scene<'a> {
    pub fn new(setting: &'a Setting) -> Self {
        Self {
            setting,
            lambda: aws_sdk_lambda::Client::new(&setting.config),
            functions: RefCell::default(),
        }
    }

    /// A name that nothing has yet.
    pub fn name(&self) -> String {
        self.setting.named.update(|count| count + 1);
        format!("{}-{}", self.setting.stack.name, self.setting.named.get())
    }

    /// A function with versions 1 to `count`, and newer code that is not yet published.
    pub async fn function(&self, count: u32) -> Result<Function<'_>> {
        let function = self.create(self.name(), |create| create).await?;
        for _ in 0..count {
            function.publish().await?;
            function.change_code().await?;
        }
        Ok(function)
    }

    /// The same, with the alias `live` on version 1.
    pub async fn aliased(&self, count: u32) -> Result<Function<'_>> {
        let function = self.function(count).await?;
        function.create_alias("1").send().await?;
        Ok(function)
    }

    /// Its handler returns `{"statusCode": 200}`, or raises an error if the name ends in `-failing`.
    pub async fn create(
        &self,
        name: String,
        adjust: impl FnOnce(Create) -> Create,
    ) -> Result<Function<'_>> {
        let create = self
            .lambda
            .create_function()
            .function_name(&name)
            .role(&self.setting.stack.role);
        let create = create
            .runtime(Runtime::Python313)
            .handler("index.handler")
            .timeout(30);
        let code = FunctionCode::builder().zip_file(package(0)?).build();
        let create = adjust(create.code(code).tags(TAG, &self.setting.stack.name));
        // Noted first, as a call whose answer is lost may still have worked.
        self.functions.borrow_mut().push(name.clone());
        self.until("the new role to be usable", async || {
            match create.clone().send().await {
                Err(error)
                    if error
                        .message()
                        .is_some_and(|text| text.contains("cannot be assumed")) =>
                {
                    Ok(false)
                }
                answer => Ok(answer.map(|_| true)?),
            }
        })
        .await?;
        (self.setting.on_function)(&name);
        let function = Function::new(self, name);
        function.settle("$LATEST").await?;
        Ok(function)
    }

    /// Asks until the answer is yes. `what` completes "gave up waiting for".
    pub async fn until(
        &self,
        what: &str,
        mut reached: impl AsyncFnMut() -> Result<bool>,
    ) -> Result<()> {
        let started = Instant::now();
        while !reached().await? {
            ensure!(
                started.elapsed() < PATIENCE && !self.setting.is_stopped(),
                "gave up waiting for {what}"
            );
            sleep(
                (started.elapsed() / 4).clamp(Duration::from_millis(200), Duration::from_secs(5)),
            )
            .await;
        }
        Ok(())
    }

    /// Tries them all, and fails if any is left.
    pub async fn remove_functions(&self) -> Result<()> {
        let mut outcome = Ok(());
        for name in self.functions.take() {
            outcome = outcome.and(
                self.remove(&name)
                    .await
                    .with_context(|| format!("the function {name} is left behind")),
            );
        }
        outcome
    }

    async fn remove(&self, name: &str) -> Result<()> {
        let started = Instant::now();
        loop {
            match self
                .lambda
                .delete_function()
                .function_name(name)
                .send()
                .await
            {
                Err(error) if error.code() == Some("ResourceNotFoundException") => return Ok(()),
                // It is still being created or updated.
                Err(error)
                    if error.code() == Some("ResourceConflictException")
                        && started.elapsed() < PATIENCE =>
                {
                    sleep(Duration::from_secs(2)).await;
                }
                answer => return Ok(answer.map(drop)?),
            }
        }
    }
}
