//! Shares work on much text among a few threads.

use std::sync::LazyLock;
use std::thread;

const MAX_THREADS: usize = 4;
/// The least work that repays starting a thread.
const MIN_BYTES_PER_THREAD: usize = 128 << 10;

/// Runs `work` on consecutive runs of `items` that have about as many bytes each, and returns the results in order.
/// The first run stays on the calling thread.
pub fn map_runs<T: Sync, R: Send>(
    items: &[T],
    bytes_of: impl Fn(&T) -> usize,
    work: impl Fn(&[T]) -> R + Sync,
) -> Vec<R> {
    let runs = split_evenly(items, bytes_of);
    let Some((first_run, other_runs)) = runs.split_first() else { return Vec::new() };
    thread::scope(|scope| {
        let mut workers = Vec::new();
        for run in other_runs {
            workers.push(scope.spawn(|| work(run)));
        }
        let mut results = vec![work(first_run)];
        for worker in workers {
            results.push(worker.join().expect("a worker thread"));
        }
        results
    })
}

/// Divides `items` into a run for each thread that is worth starting. No run is empty.
fn split_evenly<T>(items: &[T], bytes_of: impl Fn(&T) -> usize) -> Vec<&[T]> {
    static AVAILABLE_THREADS: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));
    let total_bytes: usize = items.iter().map(&bytes_of).sum();
    let threads = (total_bytes / MIN_BYTES_PER_THREAD).clamp(1, *AVAILABLE_THREADS);
    let bytes_per_run = total_bytes.div_ceil(threads).max(MIN_BYTES_PER_THREAD);

    let mut runs = Vec::new();
    let mut run_start = 0;
    let mut run_bytes = 0;
    for (at, item) in items.iter().enumerate() {
        run_bytes += bytes_of(item);
        if run_bytes >= bytes_per_run || at + 1 == items.len() {
            runs.push(&items[run_start..=at]);
            run_start = at + 1;
            run_bytes = 0;
        }
    }
    runs
}
