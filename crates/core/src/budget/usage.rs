//! How full the window is: our estimate, corrected by the provider's counts.

use super::Limits;

/// A count below this fraction of our estimate is not of the whole request: some servers leave out what they had cached.
const TOO_LOW_DIVISOR: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// Our estimate of the window's messages, and of the opening among them.
    estimate: usize,
    pub opening: usize,
    last_count: Option<Count>,
}

/// A provider's count of a whole request, with our estimate of its messages at that moment.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Count {
    reported: usize,
    estimate: usize,
}

impl Usage {
    pub fn opened_with(opening: usize) -> Self {
        Self { estimate: opening, opening, last_count: None }
    }

    pub fn grow(&mut self, tokens: isize) {
        self.estimate = self.estimate.saturating_add_signed(tokens);
    }

    pub fn replace_opening(&mut self, tokens: usize) {
        self.estimate = (self.estimate + tokens).saturating_sub(self.opening);
        self.opening = tokens;
        self.last_count = None;
    }

    /// Takes a provider's count, and returns whether it is believed.
    pub fn count(&mut self, reported: usize) -> bool {
        let is_believed = reported >= self.estimate / TOO_LOW_DIVISOR;
        if is_believed {
            self.last_count = Some(Count { reported, estimate: self.estimate });
        }
        is_believed
    }

    /// The size of the next request.
    pub fn used(&self, limits: &Limits) -> usize {
        match self.last_count {
            Some(count) => (count.reported + self.estimate).saturating_sub(count.estimate),
            None => limits.fixed + self.estimate,
        }
    }
}
