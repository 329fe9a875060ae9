//! The Node binding: it converts and delegates. A panic becomes an exception, and never takes Pi down.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use anyhow::anyhow;
use napi::bindgen_prelude::{Function, Object};
use napi::{Env, Error, Result};
use napi_derive::napi;
use rollover_core::{Host, HostRequest};

/// The adapter's one callback. It takes a [`HostRequest`] as JSON.
type Callback<'a> = Function<'a, String, String>;

struct JsHost<'a>(Callback<'a>);

impl Host for JsHost<'_> {
    fn answer(&self, request: &HostRequest) -> anyhow::Result<String> {
        self.0.call(request.to_json()).map_err(|error| anyhow!(error.reason.clone()))
    }
}

/// Runs `work` and catches a panic, which is the outer error.
fn guarded<T>(work: impl FnOnce() -> anyhow::Result<T>) -> Result<Result<T>> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let message = message.unwrap_or("no message");
        Error::from_reason(format!(
            "pi-rollover had an internal fault ({message}). Nothing is lost: go on, or try again."
        ))
    })?;
    Ok(outcome.map_err(|error| Error::from_reason(format!("{error:#}"))))
}

/// Pi's listeners run inside an append and may call back, so the engine is borrowed with a check.
#[napi]
#[derive(Default)]
pub struct Engine(RefCell<rollover_core::Engine>);

#[napi]
impl Engine {
    #[napi(constructor, catch_unwind)]
    pub fn new() -> Self {
        // The default hook prints, which would tear the TUI. The message travels in the exception instead.
        std::panic::set_hook(Box::new(|_| {}));
        Self::default()
    }

    fn with<T>(&self, work: impl FnOnce(&mut rollover_core::Engine) -> anyhow::Result<T>) -> Result<T> {
        let mut engine =
            self.0.try_borrow_mut().map_err(|_| Error::from_reason("pi-rollover is in the middle of a call."))?;
        guarded(|| work(&mut engine)).inspect_err(|_| engine.recover())?
    }

    #[napi]
    pub fn call(&self, name: String, input: String, host: Callback) -> Result<String> {
        self.with(|engine| engine.call(&name, &input, &JsHost(host)))
    }

    /// Runs the job that the last call left, on a thread of its own. Node waits for its pool's threads when it exits,
    /// and each of those keeps the memory that it has freed.
    #[napi]
    pub fn work<'env>(&self, env: &'env Env) -> Result<Object<'env>> {
        let job = self.with(|engine| Ok(engine.take_job()))?;
        let (deferred, promise) = env.create_deferred()?;
        thread::Builder::new().spawn(move || {
            let outcome = guarded(|| job.map_or(Ok(()), |job| job()));
            deferred.resolve(|_| outcome?);
        })?;
        Ok(promise)
    }

    /// Lets a test show, in a real Pi, what a panic does.
    #[napi]
    pub fn panic(&self) -> Result<()> {
        self.with(|_| panic!("asked for by a test"))
    }
}
