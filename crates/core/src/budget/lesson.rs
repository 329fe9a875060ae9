//! What refusals teach about a provider that takes less than its model declares.

/// A refusal of less than this, with no figure, is not believed to show the real window.
const LEAST_REAL_WINDOW: usize = 12_000;
/// A lesson is dropped after so many windows, since the limit may have been raised. Finding out costs one request.
const WINDOWS_REMEMBERED: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WindowLesson {
    /// The window that the provider is taken to have.
    pub real_window: Option<usize>,
    /// The size that the next opening is fitted for, since it is the best evidence of what the provider takes.
    pub just_refused: Option<usize>,
    /// The size of the last request that was refused with no figure. One such refusal may be a fluke.
    refused_before: Option<usize>,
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
    }

    pub fn window_opened(&mut self) {
        self.just_refused = None;
        self.windows_since += 1;
        if self.windows_since > WINDOWS_REMEMBERED {
            *self = Self::default();
        }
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
}
