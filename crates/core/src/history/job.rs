//! Work that is too long for the JavaScript thread, as a value.

use std::sync::{Arc, Mutex, TryLockError};

use anyhow::Result;

/// Up to this many bytes are read or indexed on the host's own thread, which takes a few milliseconds.
const INLINE_BYTES: u64 = 256 << 10;

/// The host runs it on a thread of its own.
pub type Job = Box<dyn FnOnce() -> Result<()> + Send + Sync>;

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

/// A value that a job can take to its thread, so that the calls which use it need no lock.
#[derive(Default)]
pub struct Lendable<T> {
    /// Empty while it is lent.
    pub value: T,
    loan: Option<Arc<Mutex<Loan<T>>>>,
}

struct Loan<T> {
    value: T,
    /// `None` once it has been done.
    work: Option<LoanWork<T>>,
}

type LoanWork<T> = Box<dyn FnOnce(&mut T) -> Result<()> + Send>;

/// A job that ends when the loan's work is done. The calls of one batch each get one, and the first to run does it.
fn job_for<T: Send + 'static>(loan: Arc<Mutex<Loan<T>>>) -> Pending<()> {
    Pending::After(Box::new(move || {
        let Ok(mut loan) = loan.lock() else { return Ok(()) };
        loan.work.take().map_or(Ok(()), |work| work(&mut loan.value))
    }))
}

impl<T: Default + Send + 'static> Lendable<T> {
    /// Takes the value back, if it is lent and its work is done. After a panic in that work it stays empty.
    pub fn take_back(&mut self) -> Pending<()> {
        let Some(shared) = self.loan.take() else { return Pending::Ready(()) };
        match shared.try_lock() {
            Ok(mut loan) if loan.work.is_none() => self.value = std::mem::take(&mut loan.value),
            Err(TryLockError::Poisoned(_)) => {}
            Ok(_) | Err(TryLockError::WouldBlock) => self.loan = Some(shared.clone()),
        }
        if self.loan.is_some() { job_for(shared) } else { Pending::Ready(()) }
    }

    /// Does `work`, which reads so many `bytes`: at once if they are few, and otherwise in a job.
    pub fn work(
        &mut self,
        bytes: u64,
        work: impl FnOnce(&mut T) -> Result<()> + Send + 'static,
    ) -> Result<Pending<()>> {
        if bytes <= INLINE_BYTES {
            return work(&mut self.value).map(Pending::Ready);
        }
        let loan = Arc::new(Mutex::new(Loan { value: std::mem::take(&mut self.value), work: Some(Box::new(work)) }));
        self.loan = Some(loan.clone());
        Ok(job_for(loan))
    }
}
