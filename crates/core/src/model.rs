//! The model in use: what it declares to Pi, what its provider has been seen to take, and the limits that follow.

use serde::Deserialize;
use serde_json::Value;

use crate::budget::{Budget, Capacity, CutWatch, Limits, ListedPrices, Refusal, WindowLesson};
use crate::json::Json;
use crate::opening::ImageLimits;
use crate::pi::{self, CompactionSettings};
use crate::settings::Settings;

/// What an opening is sized for when the model declares no window. No fence is enforced then.
const ASSUMED_WINDOW: usize = 128_000;
/// A learned window leaves a response this much, even if the request is then refused.
const LEAST_OUTPUT_TOKENS: usize = 1024;

/// A model as the host describes it.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct DeclaredModel {
    /// `provider/id`.
    pub key: String,
    /// Whether a subscription pays for it.
    subscription: bool,
    /// Pi's `contextWindow`, `maxTokens`, `input`, `inputLimits`, `cost` and `promptCache`.
    /// What makes no sense counts as not declared.
    declared: Json,
}

/// A response that Pi is about to store.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ResponseReport {
    error: Option<String>,
    /// Pi takes it to mean that the request was too large.
    too_large: bool,
    /// The provider's count of the request, or 0.
    input_tokens: Option<f64>,
}

impl ResponseReport {
    /// The error in words by which Pi waits it out, if it is a rate limit that Pi would take for an overflow.
    pub fn reworded_error(&self) -> Option<String> {
        let error = self.error.as_deref()?;
        let is_misread = self.too_large && Refusal::read(Some(error), true) == Some(Refusal::Rate);
        is_misread.then(|| format!("Rate limit: {error}"))
    }
}

#[derive(Default)]
pub struct ModelFacts {
    /// `provider/id`.
    pub key: String,
    pub sees_images: bool,
    pub image_limits: ImageLimits,
    pub prices: ListedPrices,
    /// How long the provider keeps a request in its cache.
    pub cache_seconds: Option<f64>,
    pub lesson: WindowLesson,
    cut_watch: CutWatch,
    declared_window: Option<usize>,
    max_output: Option<usize>,
    compaction: CompactionSettings,
}

impl ModelFacts {
    /// Takes in the host's description. What has been learned stays for as long as the model does.
    pub fn declare(&mut self, model: DeclaredModel, compaction: CompactionSettings, has_long_cache: bool) {
        let declared = &model.declared.0;
        let limit = |pointer: &str| {
            let number = declared.pointer(pointer).and_then(Value::as_f64)?;
            Some(number as u32 as usize).filter(|&number| number > 0)
        };
        let image_counts = [limit("/inputLimits/images/maxPerMessage"), limit("/inputLimits/images/maxPerRequest")];
        let learned = if self.key == model.key { std::mem::take(self) } else { Self::default() };
        let declared_window = limit("/contextWindow");
        *self = Self {
            key: model.key,
            sees_images: declared["input"].as_array().is_some_and(|kinds| kinds.contains(&"image".into())),
            image_limits: ImageLimits {
                count: image_counts.into_iter().flatten().min(),
                request_bytes: limit("/inputLimits/maxRequestBytes"),
            },
            prices: ListedPrices::read(&declared["cost"], has_long_cache, model.subscription),
            cache_seconds: declared["promptCache"][if has_long_cache { "long" } else { "short" }].as_f64(),
            declared_window,
            max_output: limit("/maxTokens"),
            compaction: CompactionSettings { enabled: compaction.enabled && declared_window.is_some(), ..compaction },
            ..learned
        };
    }

    /// The limits for the declared window, or for a `smaller` one. `fixed` is the system prompt with the tools.
    pub fn limits(&self, smaller: Option<usize>, fixed: usize, settings: &Settings) -> Limits {
        let declared_window = self.declared_window.unwrap_or(ASSUMED_WINDOW);
        let window = smaller.map_or(declared_window, |smaller| smaller.min(declared_window));
        let capacity =
            Capacity { declared_window, window, max_output: self.max_output, prices: self.prices.for_budget() };
        Limits::new(capacity, fixed, settings, &self.compaction)
    }

    /// The most output to ask for under a learned window. Pi limits it by the declared one.
    pub fn output_limit(&self, used: usize) -> Option<usize> {
        Some(pi::output_room(self.lesson.real_window?, used).max(LEAST_OUTPUT_TOKENS))
    }

    /// Learns from a response what the provider really takes, and returns what the person should know of that.
    pub fn learn(&mut self, response: &ResponseReport, budget: &Budget, limits: &Limits) -> Option<String> {
        match Refusal::read(response.error.as_deref(), response.too_large) {
            Some(Refusal::Rate | Refusal::Images) => None,
            Some(refusal) => self.learn_from_refusal(refusal, budget, limits),
            None if response.error.is_some() => None,
            None => self.learn_from_count(response.input_tokens.unwrap_or_default() as usize, budget, limits),
        }
    }

    /// Only a limit on tokens teaches a smaller window.
    fn learn_from_refusal(&mut self, refusal: Refusal, budget: &Budget, limits: &Limits) -> Option<String> {
        let used = budget.used(limits);
        if budget.inherited.overflows > 0 {
            self.lesson.fresh_window_refused(used);
        }
        let Refusal::Tokens { limit } = refusal else { return None };
        let real_window = self.lesson.refused_for_tokens(limit, used, limits.declared_window)?;
        Some(format!(
            "{} refuses requests within its declared window. Treating it as {real_window} tokens. To keep that, set its \
             contextWindow in Pi's models.json.",
            self.key
        ))
    }

    fn learn_from_count(&mut self, count: usize, budget: &Budget, limits: &Limits) -> Option<String> {
        // The request left out a waiting prompt, which our estimate has.
        if budget.prompt_waits() {
            return None;
        }
        self.lesson.accepted(budget.usage.surely_sent(count, limits));
        self.cut_watch.seems_cut(count, budget.usage.certain_estimate()).then(|| {
            format!(
                "The server of {} seems to cut requests in silence: its token counts have stopped growing. Unless an \
                 extension prunes them, raise the server's context size, or lower the model's contextWindow in Pi's \
                 models.json to match it.",
                self.key
            )
        })
    }
}
