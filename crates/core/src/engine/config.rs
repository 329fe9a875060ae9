//! The settings and the model, and the limits that follow from them.

use anyhow::Result;
use serde::Deserialize;

use super::Engine;
use crate::budget::{Capacity, CutWatch, Limits, ListedPrices, WindowLesson};
use crate::ids::{ActiveTools, Tool};
use crate::json::{self, Json};
use crate::opening::ImageLimits;
use crate::pi::CompactionSettings;
use crate::settings::{Env, Settings};
use crate::tools::ModelFacts;
use crate::{prompts, tokens};

/// What an opening is sized for when the model declares no window. No fence is enforced then.
const ASSUMED_WINDOW: usize = 128_000;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// The keys `tokenBudget` and `compaction` of Pi's settings.
    settings: Json,
    compaction: Json,
    env: Env,
    /// The model whose limits apply. Under a virtual model, that is the one that it last routed to.
    model: Option<Model>,
    /// `provider/id` of the model that is selected, by which settings are chosen.
    selected_model: Option<String>,
    active_tools: Vec<String>,
    system_prompt: String,
    /// The active tools' declarations, as JSON.
    declarations: String,
}

/// A number that is missing or makes no sense is taken as not declared.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(default, rename_all = "camelCase")]
pub struct Model {
    /// `provider/id`.
    key: String,
    images: bool,
    /// Whether a subscription pays for it.
    subscription: Option<bool>,
    #[serde(deserialize_with = "json::or_default")]
    #[cfg_attr(test, ts(as = "Option<f64>", optional))]
    context_window: Option<f64>,
    #[serde(deserialize_with = "json::or_default")]
    #[cfg_attr(test, ts(as = "Option<f64>", optional))]
    max_tokens: Option<f64>,
    /// Pi's keys of these names.
    cost: Json,
    input_limits: Json,
}

#[derive(Default)]
pub struct CurrentModel {
    pub facts: ModelFacts,
    pub lesson: WindowLesson,
    pub cut_watch: CutWatch,
    declared_window: Option<usize>,
    max_output: Option<usize>,
    compaction: CompactionSettings,
}

fn positive(number: Option<f64>) -> Option<usize> {
    number.map(|number| number as u32 as usize).filter(|&number| number > 0)
}

impl Engine {
    pub(super) fn configure(&mut self, config: Config) -> Result<()> {
        let model = config.model.unwrap_or_default();
        let selected = config.selected_model.unwrap_or(model.key.clone());
        let (settings, warnings) = Settings::read(&config.settings.0, &config.env, &selected);
        self.settings = settings;
        for warning in warnings {
            self.notices.warn_once(warning);
        }
        self.set_active_tools(ActiveTools::new(&config.active_tools));

        let limit = |pointer: &str| positive(model.input_limits.0.pointer(pointer).and_then(|value| value.as_f64()));
        let image_counts = [limit("/images/maxPerMessage"), limit("/images/maxPerRequest")];
        let has_long_cache = config.env.get("PI_CACHE_RETENTION").is_some_and(|retention| retention == "long");
        if self.model.facts.key != model.key {
            self.model = CurrentModel::default();
        }
        self.model = CurrentModel {
            declared_window: positive(model.context_window),
            max_output: positive(model.max_tokens),
            compaction: CompactionSettings::read(&config.compaction.0, &selected),
            facts: ModelFacts {
                image_limits: ImageLimits {
                    count: image_counts.into_iter().flatten().min(),
                    request_bytes: limit("/maxRequestBytes"),
                },
                prices: ListedPrices::read(&model.cost.0, has_long_cache, model.subscription == Some(true)),
                sees_images: model.images,
                key: model.key,
            },
            ..self.model
        };

        let guidance = prompts::guidance(&self.tools);
        self.limits.fixed = tokens::estimate(&config.system_prompt) + tokens::estimate(&config.declarations);
        if !config.system_prompt.contains(&guidance) {
            self.limits.fixed += tokens::estimate(&guidance);
        }
        if let Some(warning) = self.settings.per_model.trigger_warning(self.limits.fixed) {
            self.notices.warn_once(warning);
        }
        self.update_limits();
        Ok(())
    }

    fn set_active_tools(&mut self, tools: ActiveTools) {
        if self.is_started() && self.is_on() && !tools.is_sufficient() {
            self.notices.warn_once(format!(
                "It stands aside and Pi compacts as usual, because something, such as a tool preset, has switched off the \
                 tools that it needs. Add {} and {} to the active tools to bring it back.",
                self.tools.write(),
                self.tools.read()
            ));
        }
        self.tools = tools;
    }

    pub(super) fn update_limits(&mut self) {
        self.limits = self.limits_within(self.model.lesson.real_window);
    }

    pub(super) fn limits_for_opening(&self) -> Limits {
        let WindowLesson { real_window, just_refused, .. } = self.model.lesson;
        self.limits_within(real_window.into_iter().chain(just_refused).min())
    }

    /// The limits for the declared window, or for a `smaller` one.
    fn limits_within(&self, smaller: Option<usize>) -> Limits {
        let model = &self.model;
        let declared_window = model.declared_window.unwrap_or(ASSUMED_WINDOW);
        let capacity = Capacity {
            declared_window,
            window: smaller.map_or(declared_window, |smaller| smaller.min(declared_window)),
            max_output: model.max_output,
            prices: if self.tools.has(Tool::NewContext) { model.facts.prices.for_budget() } else { None },
        };
        let compaction = CompactionSettings {
            enabled: model.compaction.enabled && model.declared_window.is_some(),
            ..model.compaction
        };
        Limits::new(capacity, self.limits.fixed, &self.settings.per_model, &compaction)
    }
}
