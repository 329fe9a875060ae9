//! What a provider's answers teach where it takes less than its model declares.

/// A refusal of less than this, with no figure, is not believed to show the real window.
const LEAST_REAL_WINDOW: usize = 12_000;
/// A lesson is dropped after so many windows, since the limit may have been raised. Finding out costs one request.
const WINDOWS_REMEMBERED: usize = 20;
/// A server's count has stalled once the window has grown by this much since the highest one.
const STALLED_GROWTH_TOKENS: usize = 8000;
/// No server cuts a request down to less than this.
const LEAST_CUT_TOKENS: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WindowLesson {
    /// The window that the provider is taken to have.
    pub real_window: Option<usize>,
    /// The size that the next opening is fitted for, since it is the best evidence of what the provider takes.
    pub just_refused: Option<usize>,
    /// The size of the last request that was refused with no figure. One such refusal may be a fluke.
    refused_before: Option<usize>,
    largest_accepted: usize,
    windows_since: usize,
}

impl WindowLesson {
    /// Learns from a refusal for too many tokens, and returns the real window if that has changed.
    /// `limit` is the figure in the error, and `used` the size that we took the request to have.
    pub fn refused_for_tokens(&mut self, limit: Option<usize>, used: usize, declared_window: usize) -> Option<usize> {
        let real_window = match limit {
            Some(limit) => limit,
            None if used < LEAST_REAL_WINDOW => return None,
            None => {
                self.just_refused = Some(used);
                let before = self.refused_before.replace(used)?;
                self.real_window.map_or(before.max(used), |known| known.min(used))
            }
        };
        // The figure is something else, or the limit has been lowered. The next refusal shows which.
        if real_window < self.largest_accepted {
            self.largest_accepted = 0;
            return None;
        }
        if real_window >= declared_window || self.real_window == Some(real_window) {
            return None;
        }
        self.real_window = Some(real_window);
        self.windows_since = 0;
        self.real_window
    }

    /// Notes that a fresh window of `used` tokens was refused, for whatever limit. The next opening must be smaller.
    pub fn fresh_window_refused(&mut self, used: usize) {
        self.just_refused = Some(used.max(LEAST_REAL_WINDOW));
    }

    /// A request that the provider has accepted disproves a smaller window.
    pub fn accepted(&mut self, used: usize) {
        if self.real_window.is_some_and(|real_window| used > real_window) {
            *self = Self::default();
        }
        self.largest_accepted = self.largest_accepted.max(used);
    }

    pub fn window_opened(&mut self) {
        self.just_refused = None;
        self.windows_since += 1;
        if self.windows_since > WINDOWS_REMEMBERED {
            *self = Self::default();
        }
    }
}

/// Watches for a server that cuts requests in silence: its counts stall while the window grows.
#[derive(Clone, Copy, Default)]
pub struct CutWatch {
    highest_count: usize,
    /// Our estimate of the window at that count, and at the last one.
    estimate_at_highest: usize,
    last_estimate: usize,
    last_was_suspect: bool,
}

impl CutWatch {
    /// Takes the provider's count of a request, and returns whether this one and the one before seem to have been cut.
    pub fn seems_cut(&mut self, count: usize, estimate: usize) -> bool {
        if count > self.highest_count || estimate < self.last_estimate {
            (self.highest_count, self.estimate_at_highest) = (count, estimate);
        }
        let added = estimate.saturating_sub(std::mem::replace(&mut self.last_estimate, estimate));
        // Some servers count only what they had not cached.
        let is_only_new_part = count < LEAST_CUT_TOKENS || (added * 3 / 4..added * 3 / 2).contains(&count);
        let is_suspect = !is_only_new_part && estimate > self.estimate_at_highest + STALLED_GROWTH_TOKENS;
        std::mem::replace(&mut self.last_was_suspect, is_suspect) && is_suspect
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DECLARED: usize = 200_000;

    #[test]
    fn a_figure_teaches_at_once_and_a_bare_refusal_the_second_time() {
        assert_eq!(WindowLesson::default().refused_for_tokens(Some(32_768), 40_000, DECLARED), Some(32_768));
        assert_eq!(WindowLesson::default().refused_for_tokens(Some(DECLARED), 40_000, DECLARED), None);
        let mut lesson = WindowLesson::default();
        assert_eq!(lesson.refused_for_tokens(None, 41_000, DECLARED), None);
        assert_eq!(lesson.refused_for_tokens(None, 40_000, DECLARED), Some(41_000));
    }

    #[test]
    fn a_figure_below_an_accepted_request_teaches_nothing() {
        let mut lesson = WindowLesson::default();
        for _ in 0..3 {
            lesson.accepted(60_000);
            lesson.window_opened();
            assert_eq!(lesson.refused_for_tokens(Some(13_461), 78_000, DECLARED), None);
        }
    }

    #[test]
    fn a_limit_that_has_been_lowered_is_learned_from_its_second_refusal() {
        let mut lesson = WindowLesson::default();
        lesson.accepted(60_000);
        assert_eq!(lesson.refused_for_tokens(Some(32_768), 61_000, DECLARED), None);
        lesson.accepted(30_000);
        assert_eq!(lesson.refused_for_tokens(Some(32_768), 34_000, DECLARED), Some(32_768));
    }

    #[test]
    fn a_lesson_is_unlearned_by_a_larger_request_or_in_time() {
        let mut taught = WindowLesson::default();
        taught.refused_for_tokens(Some(32_768), 40_000, DECLARED);

        let mut disproved = taught;
        disproved.accepted(30_000);
        assert_eq!(disproved.real_window, Some(32_768));
        disproved.accepted(50_000);
        assert_eq!(disproved.real_window, None);

        for _ in 0..WINDOWS_REMEMBERED {
            taught.window_opened();
        }
        assert_eq!(taught.real_window, Some(32_768));
        taught.window_opened();
        assert_eq!(taught.real_window, None);
    }

    /// Whether a server seems to cut, which gives `count(size, added)` as two windows grow to 60,000 tokens.
    fn seems_cut(count: impl Fn(usize, usize) -> usize) -> bool {
        let mut watch = CutWatch::default();
        let mut size = 0;
        [300, 5000, 1200, 9000].into_iter().cycle().take(32).any(|added| {
            size = if size > 60_000 { added } else { size + added };
            watch.seems_cut(count(size, added), size)
        })
    }

    #[test]
    fn counts_that_stall_show_a_server_that_cuts() {
        assert!(seems_cut(|size, _| if size > 32_768 { 16_384 } else { size }));
        assert!(seems_cut(|size, _| size.min(32_768)));
        assert!(seems_cut(|size, _| size.min(4096)));
    }

    #[test]
    fn counts_that_are_only_low_do_not() {
        assert!(!seems_cut(|size, _| size * 2 / 3));
        assert!(!seems_cut(|_, added| added + 20));
        assert!(!seems_cut(|_, _| 12));
    }
}
