//! Where a fresh window becomes clearly cheaper than going on. `docs/cost.md` gives the reasoning.

use serde::Deserialize;
use serde_json::Value;

use crate::json;

/// A cost reminder never comes before the first of these, or before the second if it is for a dearer tier.
const EARLIEST_TOKENS: usize = 100_000;
const EARLIEST_BEFORE_TIER_TOKENS: usize = 64_000;
/// It comes at this share of the way to a dearer tier, which leaves the model time to reach a pause.
const BEFORE_TIER_PERCENT: usize = 90;
/// It comes again once the window has grown by this much, and by half, or nears a dearer tier.
const REPEAT_AFTER_TOKENS: usize = 100_000;
/// It keeps this far from the last one, and from the ordinary reminder, which says that room is short.
pub const GAP_TO_REMINDER_TOKENS: usize = 30_000;
/// What a rollover is taken to need: notes written, and files read again.
const NOTES_WRITTEN_TOKENS: f64 = 2000.0;
const READ_AGAIN_TOKENS: usize = 20_000;
/// "Clearly cheaper": a fresh window is at most half the size, and the rollover has paid for itself in so many requests,
/// which is a small part of what it takes to fill a window this far.
const SHRINK_FACTOR: usize = 2;
const PAYBACK_REQUESTS: f64 = 30.0;
const TOKENS_PER_PRICE: f64 = 1e6;
/// A write to a cache that lasts an hour costs this many times the price of input.
const LONG_CACHE_WRITE_FACTOR: f64 = 2.0;

/// A model's `cost`, as Pi has it: dollars for a million tokens. What is missing or no number counts as 0.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct ListedPrices {
    #[serde(flatten)]
    base: Rates,
    #[serde(deserialize_with = "json::or_default")]
    tiers: Vec<Tier>,
    /// A subscription covers them, which Pi marks with "(sub)" after its dollars.
    #[serde(skip)]
    pub is_subscription: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rates {
    #[serde(deserialize_with = "json::or_default")]
    input: f64,
    #[serde(deserialize_with = "json::or_default")]
    output: f64,
    #[serde(deserialize_with = "json::or_default")]
    cache_read: f64,
    #[serde(deserialize_with = "json::or_default")]
    cache_write: f64,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tier {
    input_tokens_above: f64,
    #[serde(flatten)]
    rates: Rates,
}

impl Rates {
    /// The price of input that the last request had too. A model with no cache price is taken to have no cache.
    fn repeated(self) -> f64 {
        if self.cache_read > 0.0 { self.cache_read } else { self.input }
    }

    /// The price of input that is new to the cache.
    fn fresh(self) -> f64 {
        self.cache_write.max(self.input)
    }
}

impl ListedPrices {
    /// `has_long_cache`: the person has set `PI_CACHE_RETENTION` to `long`.
    pub fn read(cost: &Value, has_long_cache: bool, is_subscription: bool) -> Self {
        let mut prices = Self { is_subscription, ..Self::deserialize(cost).unwrap_or_default() };
        let all_rates = prices.tiers.iter_mut().map(|tier| &mut tier.rates).chain([&mut prices.base]);
        for rates in all_rates.filter(|rates| has_long_cache && rates.cache_write > 0.0) {
            rates.cache_write = rates.input * LONG_CACHE_WRITE_FACTOR;
        }
        prices
    }

    /// False for a model that has no price, or one that makes no sense.
    fn are_usable(&self) -> bool {
        self.base.input > 0.0 && self.base.output >= 0.0
    }

    /// What the budget needs of these.
    pub fn for_budget(&self) -> Option<Prices> {
        let dearer = self.tiers.iter().filter(|tier| tier.rates.repeated() > self.base.repeated());
        let dearer_above = dearer
            .map(|tier| tier.input_tokens_above as u32 as usize)
            .filter(|&tokens| tokens > EARLIEST_BEFORE_TIER_TOKENS)
            .min();
        let before_tier = dearer_above.map(|tier| (tier * BEFORE_TIER_PERCENT / 100).max(EARLIEST_BEFORE_TIER_TOKENS));
        self.are_usable().then_some(Prices { base: self.base, before_tier })
    }

    /// The dollars that a request of this size costs when the cache holds none of it.
    pub fn cold_request(&self, tokens: usize) -> Option<f64> {
        let reached =
            self.tiers.iter().filter(|tier| tokens as f64 > tier.input_tokens_above && tier.rates.input > 0.0);
        let highest = reached.max_by(|a, b| a.input_tokens_above.total_cmp(&b.input_tokens_above));
        let rates = highest.map_or(self.base, |tier| tier.rates);
        self.are_usable().then_some(tokens as f64 * rates.fresh() / TOKENS_PER_PRICE)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Prices {
    base: Rates,
    /// A size just under that above which every token of a request costs more.
    before_tier: Option<usize>,
}

impl Prices {
    /// The usage at which the first cost reminder comes, if a fresh window would open with `opening` tokens in all.
    pub fn reminder_point(&self, opening: usize) -> usize {
        let restart = opening + READ_AGAIN_TOKENS;
        let rollover_cost = restart as f64 * self.base.fresh() + NOTES_WRITTEN_TOKENS * self.base.output;
        // Each later request saves the tokens that were dropped, and the checkpoint itself is one more request.
        let to_drop = rollover_cost / (self.base.repeated() * (PAYBACK_REQUESTS - 1.0));
        let pays_back_at = restart + to_drop as u32 as usize;
        let with_flat_prices = EARLIEST_TOKENS.max(pays_back_at).max(restart * SHRINK_FACTOR);
        self.before_tier.map_or(with_flat_prices, |point| point.max(restart * SHRINK_FACTOR).min(with_flat_prices))
    }

    /// Whether a window that had `then` tokens at its last cost reminder has grown enough for another.
    pub fn is_time_to_repeat(&self, then: usize, now: usize) -> bool {
        let nears_tier = self.before_tier.is_some_and(|point| then + GAP_TO_REMINDER_TOKENS <= point && now >= point);
        nears_tier || now >= then + REPEAT_AFTER_TOKENS.max(then / 2)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn point(cost: Value, opening: usize) -> Option<usize> {
        ListedPrices::read(&cost, false, false).for_budget().map(|prices| prices.reminder_point(opening))
    }

    fn with_tier(above: f64, input: f64) -> Value {
        let tier = json!({ "inputTokensAbove": above, "input": input, "output": 20, "cacheRead": input / 10.0 });
        json!({ "input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 3.75, "tiers": [tier] })
    }

    #[test]
    fn flat_prices_remind_from_100_000_up_once_a_rollover_pays() {
        let flat = json!({ "input": 5, "output": 25, "cacheRead": 0.25, "cacheWrite": 6.25 });
        assert_eq!(point(flat.clone(), 10_000), Some(100_000));
        assert_eq!(point(flat, 40_000), Some(120_000), "a large opening");
        assert_eq!(point(json!({ "input": 3, "output": 15 }), 10_000), Some(100_000), "no cache");
        assert_eq!(point(json!({ "input": 3, "output": 15 }), 60_000), Some(160_000), "no less than half is freed");
        let nearly_free_cache = json!({ "input": 1, "output": 2, "cacheRead": 0.004 });
        assert_eq!(point(nearly_free_cache, 10_000), Some(323_103));
    }

    #[test]
    fn a_dearer_tier_brings_the_reminder_forward_but_never_under_64_000() {
        assert_eq!(point(with_tier(100_000.0, 6.0), 10_000), Some(90_000));
        assert_eq!(point(with_tier(68_000.0, 6.0), 10_000), Some(64_000));
        assert_eq!(point(with_tier(32_000.0, 6.0), 10_000), Some(100_000));
        assert_eq!(point(with_tier(100_000.0, 1.0), 10_000), Some(100_000), "a cheaper tier");
        assert_eq!(point(with_tier(128_000.0, 6.0), 60_000), Some(160_000), "a window that would reopen near the tier");
    }

    #[test]
    fn the_reminder_repeats_after_much_growth_or_just_before_a_dearer_tier() {
        let prices = ListedPrices::read(&with_tier(200_000.0, 6.0), false, false).for_budget().unwrap();
        assert!(!prices.is_time_to_repeat(100_000, 179_000));
        assert!(prices.is_time_to_repeat(100_000, 180_000));
        assert!(!prices.is_time_to_repeat(170_000, 260_000));
        assert!(prices.is_time_to_repeat(170_000, 270_000));
    }

    #[test]
    fn missing_zero_or_odd_prices_give_no_reminder() {
        for cost in [
            json!(null),
            json!({}),
            json!("free"),
            json!({ "input": 0 }),
            json!({ "input": "3" }),
            json!({ "input": -1e6, "output": -1e6 }),
        ] {
            assert_eq!(point(cost.clone(), 10_000), None, "{cost}");
        }
    }

    #[test]
    fn an_odd_cache_price_or_tier_changes_nothing() {
        for cost in [
            json!({ "input": 3, "cacheRead": "low", "tiers": 7 }),
            json!({ "input": 3, "cacheRead": 30 }),
            json!({ "input": 3, "tiers": [{ "inputTokensAbove": 90_000 }, { "input": 6 }] }),
            with_tier(-1.0, 6.0),
            with_tier(1e30, 6.0),
        ] {
            assert_eq!(point(cost.clone(), 10_000), Some(100_000), "{cost}");
        }
    }

    #[test]
    fn a_cold_request_pays_its_tier_s_price_for_every_token() {
        let prices = ListedPrices::read(&with_tier(200_000.0, 6.0), false, false);
        assert_eq!(prices.cold_request(100_000), Some(0.375));
        assert_eq!(prices.cold_request(500_000), Some(3.0));
    }

    #[test]
    fn a_long_cache_costs_twice_the_input_to_write_where_writing_has_a_price() {
        let prices = ListedPrices::read(&with_tier(200_000.0, 6.0), true, false);
        assert_eq!(prices.cold_request(100_000), Some(0.6));
        assert_eq!(prices.cold_request(500_000), Some(3.0));
    }
}
