//! Where a fresh window becomes clearly cheaper than going on. `docs/windows.md` gives the reasoning.

use serde_json::Value;

/// The smallest window that gets a cost reminder, at flat prices.
const EARLIEST_TOKENS: usize = 100_000;
/// The same, where a dearer price tier is near.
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

/// The dollars for a million tokens, in a request of more than `above` tokens.
#[derive(Clone, Copy, Debug)]
struct Rates {
    above: usize,
    /// Input that the last request had too. A model with no cache price is taken to have no cache.
    repeated: f64,
    /// Input that is new to the cache.
    fresh: f64,
    output: f64,
}

impl Rates {
    /// `None` if they have no price for input, or one that makes no sense. Any other that is missing counts as 0.
    fn read(listed: &Value, has_long_cache: bool) -> Option<Self> {
        let number = |key: &str| listed[key].as_f64().unwrap_or_default();
        let [input, output, cache_read, cache_write] = ["input", "output", "cacheRead", "cacheWrite"].map(number);
        let is_long_write = has_long_cache && cache_write > 0.0;
        (input > 0.0 && output >= 0.0).then_some(Self {
            above: number("inputTokensAbove") as u32 as usize,
            repeated: if cache_read > 0.0 { cache_read } else { input },
            fresh: if is_long_write { input * LONG_CACHE_WRITE_FACTOR } else { cache_write.max(input) },
            output,
        })
    }
}

/// A model's `cost`, as Pi has it.
#[derive(Default)]
pub struct ListedPrices {
    base: Option<Rates>,
    tiers: Vec<Rates>,
    /// A subscription covers them, which Pi marks with "(sub)" after its dollars.
    pub is_subscription: bool,
}

impl ListedPrices {
    /// `has_long_cache`: the person has set `PI_CACHE_RETENTION` to `long`.
    pub fn read(cost: &Value, has_long_cache: bool, is_subscription: bool) -> Self {
        let rates = |listed| Rates::read(listed, has_long_cache);
        let tiers = cost["tiers"].as_array().into_iter().flatten().filter_map(rates).collect();
        Self { base: rates(cost), tiers, is_subscription }
    }

    /// What the budget needs of these.
    pub fn for_budget(&self) -> Option<Prices> {
        let base = self.base?;
        let is_dearer = |tier: &&Rates| tier.repeated > base.repeated && tier.above > EARLIEST_BEFORE_TIER_TOKENS;
        let dearer_above = self.tiers.iter().filter(is_dearer).map(|tier| tier.above).min();
        let before_tier = dearer_above.map(|tier| (tier * BEFORE_TIER_PERCENT / 100).max(EARLIEST_BEFORE_TIER_TOKENS));
        Some(Prices { base, before_tier })
    }

    /// The dollars that a request of this size costs when the cache holds none of it.
    pub fn cold_request(&self, tokens: usize) -> Option<f64> {
        let tier = self.tiers.iter().filter(|tier| tokens > tier.above).max_by_key(|tier| tier.above);
        Some(tokens as f64 * tier.unwrap_or(&self.base?).fresh / TOKENS_PER_PRICE)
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
        let rollover_cost = restart as f64 * self.base.fresh + NOTES_WRITTEN_TOKENS * self.base.output;
        // Each later request saves the tokens that were dropped, and the checkpoint itself is one more request.
        let to_drop = rollover_cost / (self.base.repeated * (PAYBACK_REQUESTS - 1.0));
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
