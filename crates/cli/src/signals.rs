//! Ctrl-C and SIGTERM, held back from the moment of listening, so that no release starts without the user learning its id.

pub struct Signals {
    source: Option<Source>,
    aborts: bool,
}

impl Signals {
    pub fn listen() -> Self {
        // Without a handler, a signal still ends the process.
        Self {
            source: Source::new().ok(),
            aborts: false,
        }
    }

    /// With `aborts`, the first signal stops the release in place of detaching from it.
    pub fn aborting(self, aborts: bool) -> Self {
        Self { aborts, ..self }
    }

    pub async fn next(&mut self) {
        match &mut self.source {
            Some(source) => source.next().await,
            None => std::future::pending().await,
        }
    }

    /// Whether the signal that just came asks for an abort.
    pub fn take_abort(&mut self) -> bool {
        std::mem::take(&mut self.aborts)
    }
}

#[cfg(unix)]
struct Source(tokio::signal::unix::Signal, tokio::signal::unix::Signal);

#[cfg(unix)]
impl Source {
    fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self(
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        ))
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Source(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Source {
    fn new() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
