//! Shares work on much text among a few threads.

use std::sync::LazyLock;
use std::thread;

const MAX_THREADS: usize = 4;
/// Less than this does not repay starting a thread.
const BYTES_PER_THREAD: usize = 128 << 10;

/// Runs `work` on consecutive runs of `items` that have about as many `bytes` each, and returns the results in order.
pub fn map_runs<T: Sync, R: Send>(items: &[T], bytes: impl Fn(&T) -> usize, work: impl Fn(&[T]) -> R + Sync) -> Vec<R> {
    static THREADS: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));
    let total: usize = items.iter().map(&bytes).sum();
    let share = total.div_ceil((total / BYTES_PER_THREAD).clamp(1, *THREADS)).max(BYTES_PER_THREAD);
    let mut taken = 0;
    let mut runs = items.split_inclusive(|item| {
        taken = if taken >= share { 0 } else { taken } + bytes(item);
        taken >= share
    });
    thread::scope(|scope| {
        let first = runs.next();
        let workers: Vec<_> = runs.map(|run| scope.spawn(|| work(run))).collect();
        let others = workers.into_iter().map(|worker| worker.join().expect("a worker thread"));
        first.map(&work).into_iter().chain(others).collect()
    })
}
