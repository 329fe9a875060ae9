//! Work that is too long for the JavaScript thread, as a value.

/// The host runs it on a thread of its own.
pub type Job = Box<dyn FnOnce() -> anyhow::Result<()> + Send + Sync>;

/// An answer, or the job that must run before the question is asked again.
pub enum Pending<T> {
    Ready(T),
    After(Job),
}

/// The answer in a [`Pending`]. If there is none yet, the enclosing function returns the job.
macro_rules! ready {
    ($pending:expr) => {
        match $pending {
            $crate::history::Pending::Ready(answer) => answer,
            $crate::history::Pending::After(job) => return Ok($crate::history::Pending::After(job)),
        }
    };
}
pub(crate) use ready;
