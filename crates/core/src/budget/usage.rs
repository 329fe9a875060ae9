//! How full the window is: our estimate, corrected by those of the provider's counts that can be true.

use super::Limits;
use crate::pi::ReportedTokens;
use crate::stored::CrossWindowState;

/// A count below this fraction of the text that was sent is not of the whole request. Some servers leave out what
/// they had cached.
const TOO_LOW_DIVISOR: usize = 2;
/// No tokenizer gives this many times our estimate. Such a count has something in it that we cannot see, or is wrong.
const INFLATED_FACTOR: usize = 3;
/// The range in which the provider's counts scale our estimate. Counting too much is the safer error.
const LEAST_SCALE_PERCENT: usize = 100;
const MOST_SCALE_PERCENT: usize = 200;
/// A provider is taken to report a running total when its count has grown this often by about a whole request.
const RUNNING_TOTAL_STEPS: usize = 3;
const WHOLE_REQUEST_PERCENT: usize = 70;
/// By how much our estimate of a text may be too low.
const ESTIMATE_ERROR_PERCENT: usize = 25;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// Our estimate of the window's messages, and of the opening among them.
    pub(super) estimate: usize,
    pub opening: usize,
    /// How much of the estimate is thinking and images, for which a provider may count next to nothing.
    pub(super) uncertain: usize,
    first_count: Option<Count>,
    last_count: Option<Count>,
    /// The counts before the last, newest first.
    counts_before: [Option<Count>; RUNNING_TOTAL_STEPS],
    /// What earlier windows showed of this provider's counts.
    earlier_scale_percent: Option<usize>,
    earlier_counts_were_inflated: bool,
}

/// A provider's count of a whole request, with our estimate of its messages at that moment.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Count {
    reported: usize,
    /// How much of it is the response.
    output: usize,
    estimate: usize,
}

impl Count {
    fn percent_of_estimate(self, limits: &Limits) -> usize {
        self.reported * 100 / (self.estimate + limits.fixed).max(1)
    }

    fn is_inflated(self, limits: &Limits) -> bool {
        self.percent_of_estimate(limits) > INFLATED_FACTOR * 100
    }
}

impl Usage {
    pub fn opened_with(opening: usize, inherited: &CrossWindowState) -> Self {
        Self {
            estimate: opening,
            opening,
            earlier_scale_percent: inherited.scale_percent,
            earlier_counts_were_inflated: inherited.counts_were_inflated,
            ..Self::default()
        }
    }

    pub fn grow(&mut self, tokens: isize) {
        self.estimate = self.estimate.saturating_add_signed(tokens);
    }

    pub fn replace_opening(&mut self, tokens: usize) {
        self.estimate = (self.estimate + tokens).saturating_sub(self.opening);
        self.opening = tokens;
    }

    /// Takes a provider's count, and returns false if it is too low to be true.
    pub fn count(&mut self, ReportedTokens { total: reported, output }: ReportedTokens) -> bool {
        if reported < self.certain_estimate() / TOO_LOW_DIVISOR {
            self.last_count = None;
            return false;
        }
        self.counts_before.rotate_right(1);
        self.counts_before[0] = self.last_count;
        self.last_count = Some(Count { reported, output, estimate: self.estimate });
        self.first_count = self.first_count.or(self.last_count);
        true
    }

    /// The last count, unless it is too high to be true: it is more than the model takes, it is a running total, or it
    /// says that a window is full which has only just opened, and the window before was counted in the same way.
    fn believed_count(&self, limits: &Limits) -> Option<Count> {
        let exceeds_model = |count: Count| count.is_inflated(limits) && count.reported > limits.declared_window;
        let fills_fresh_window = |count: Count| count.is_inflated(limits) && count.reported >= limits.natural_fence;
        let is_impossible = self.is_running_total(limits)
            || (self.earlier_counts_were_inflated && self.first_count.is_some_and(fills_fresh_window));
        self.last_count.filter(|&count| !is_impossible && !exceeds_model(count))
    }

    fn is_running_total(&self, limits: &Limits) -> bool {
        let Some(mut later) = self.last_count.filter(|count| count.percent_of_estimate(limits) > MOST_SCALE_PERCENT)
        else {
            return false;
        };
        for earlier in self.counts_before {
            let Some(earlier) = earlier else { return false };
            // Reasoning that we cannot see also makes a count grow, but the provider reports it as output.
            let unexplained = later.reported.saturating_sub(earlier.reported + later.output);
            if unexplained * 100 < (limits.fixed + later.estimate) * WHOLE_REQUEST_PERCENT {
                return false;
            }
            later = earlier;
        }
        true
    }

    /// The least that the request now sent can have, by the provider's `count` of it, or with none by our estimate.
    pub fn surely_sent(&self, count: usize, limits: &Limits) -> usize {
        let estimate = limits.fixed + self.certain_estimate();
        if (1..estimate * MOST_SCALE_PERCENT / 100).contains(&count) {
            count.min(self.used_at_most(limits))
        } else {
            estimate * (100 - ESTIMATE_ERROR_PERCENT) / 100
        }
    }

    /// Our estimate of the messages, without their thinking and images.
    pub fn certain_estimate(&self) -> usize {
        self.estimate.saturating_sub(self.uncertain)
    }

    /// How many tokens the provider counts for a hundred of our estimate.
    pub fn scale_percent(&self, limits: &Limits) -> usize {
        let percent = match self.believed_count(limits) {
            Some(count) if !count.is_inflated(limits) => count.percent_of_estimate(limits),
            _ => self.earlier_scale_percent.unwrap_or(100),
        };
        percent.clamp(LEAST_SCALE_PERCENT, MOST_SCALE_PERCENT)
    }

    /// An estimate in the provider's tokens.
    pub fn to_counted(self, estimate: usize, limits: &Limits) -> usize {
        estimate * self.scale_percent(limits) / 100
    }

    /// The provider's tokens as our estimate would give them.
    pub fn to_estimated(self, counted: usize, limits: &Limits) -> usize {
        counted * 100 / self.scale_percent(limits)
    }

    /// The size of the next request.
    pub fn used(&self, limits: &Limits) -> usize {
        match self.believed_count(limits) {
            Some(count) => (count.reported + self.to_counted(self.estimate, limits))
                .saturating_sub(self.to_counted(count.estimate, limits)),
            None => self.to_counted(limits.fixed + self.estimate, limits),
        }
    }

    /// Upper bound of `used`: adds our estimate's error to the tokens that the provider has not counted yet.
    fn used_at_most(&self, limits: &Limits) -> usize {
        let uncounted = self.believed_count(limits).map_or(0, |count| self.estimate.saturating_sub(count.estimate));
        self.used(limits) + self.to_counted(uncounted, limits) * ESTIMATE_ERROR_PERCENT / 100
    }

    /// The most that may be added, as we estimate tokens, without any risk of passing `line`.
    pub fn sure_room(&self, line: usize, limits: &Limits) -> usize {
        without_error(self.to_estimated(line.saturating_sub(self.used_at_most(limits)), limits))
    }

    /// How many of the tokens that the provider has not counted yet must go, for the rest to be sure to fit `line`.
    pub fn uncounted_excess(&self, line: usize, limits: &Limits) -> usize {
        let excess = without_error(self.used_at_most(limits).saturating_sub(line));
        excess.max(self.used(limits).saturating_sub(line))
    }

    /// Hands what this window showed of the provider's counts to the next.
    pub fn close_window(&self, limits: &Limits, state: &mut CrossWindowState) {
        state.scale_percent = Some(self.scale_percent(limits)).filter(|&percent| percent != 100);
        if self.first_count.is_some() {
            state.counts_were_inflated =
                [self.first_count, self.last_count].iter().flatten().any(|count| count.is_inflated(limits));
        }
    }
}

/// The size that reaches `tokens` if our estimate of it is as far too low as it can be.
fn without_error(tokens: usize) -> usize {
    tokens * 100 / (100 + ESTIMATE_ERROR_PERCENT)
}
