//! Reads a provider's error, to tell a limit on tokens from one on bytes, images or rate.

use std::sync::LazyLock;

use regex::Regex;

/// No model has a window under this, so a smaller figure in an error is something else.
const LEAST_WINDOW_TOKENS: usize = 2048;

const RATE_WORDS: [&str; 6] = ["per minute", "tpm", "rate limit", "rate_limit", "quota", "throttl"];
const TOO_MANY_WORDS: [&str; 7] =
    ["too many", "too much", "at most", "up to", "more than", "number of images", "images per"];
const BYTE_WORDS: [&str; 4] = ["bytes", "request_too_large", "payload too large", "entity too large"];
const TOKEN_WORDS: [&str; 5] = ["token", "context", "too long", "length", "prompt"];

/// A refusal that another request could avoid. An outage or a wrong key is none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// The request has too many tokens. `limit` is the figure in the error.
    Tokens {
        limit: Option<usize>,
    },
    Bytes,
    Images,
    /// A limit on tokens over time, which Pi takes for an overflow and so does not wait out.
    Rate,
    /// Something in the request is not accepted, such as a damaged image.
    Content,
}

impl Refusal {
    /// `too_large` is whether Pi takes the error for an overflow.
    pub fn read(error: &str, too_large: bool) -> Option<Self> {
        let error = error.to_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| error.contains(word));
        let status = first_capture(&STATUS, &error);
        if status == Some(429) || has(&RATE_WORDS) {
            return if too_large { Some(Self::Rate) } else { None };
        }
        if error.contains("image") && has(&TOO_MANY_WORDS) && !error.contains("tokens") {
            return Some(Self::Images);
        }
        if too_large && has(&TOKEN_WORDS) && !has(&BYTE_WORDS) {
            let limit = LIMITS.iter().find_map(|pattern| first_capture(pattern, &error));
            return Some(Self::Tokens { limit: limit.filter(|&limit| limit >= LEAST_WINDOW_TOKENS) });
        }
        if too_large {
            return Some(Self::Bytes);
        }
        if matches!(status, Some(400 | 422)) { Some(Self::Content) } else { None }
    }

    /// As [`Self::read`], for an error on the branch, which does not say what Pi took it for.
    pub fn read_stored(error: &str) -> Option<Self> {
        let lowered = error.to_lowercase();
        let names_a_size = BYTE_WORDS.iter().chain(&TOKEN_WORDS).any(|word| lowered.contains(word));
        let status = first_capture(&STATUS, &lowered);
        Self::read(error, status == Some(413) || (status == Some(400) && names_a_size))
    }
}

static STATUS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[^0-9,])([45][0-9]{2})(?:$|[^0-9])"));
/// The limit before its word, as in "200000 maximum", and after it, as in "maximum context length is 200000".
static LIMITS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        pattern(r"([0-9][0-9,]{3,}) maximum"),
        pattern(r"(?:maximum|limit|context (?:length|size|window))[a-z :(']{0,40}([0-9][0-9,]{3,})"),
    ]
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

fn first_capture(pattern: &Regex, text: &str) -> Option<usize> {
    pattern.captures(text)?[1].replace(',', "").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::Refusal::{self, *};

    #[test]
    fn a_token_limit_is_read_in_each_provider_s_words() {
        for error in [
            "400 prompt is too long: 213462 tokens > 131072 maximum",
            "400 This model's maximum context length is 131072 tokens. However, you requested 140000 tokens",
            "The input token count (1196265) exceeds the maximum number of tokens allowed (131072)",
            "The input (150000 tokens) is longer than the model's context length (131072 tokens).",
            "request (140000 tokens) exceeds the available context size (131072 tokens), try increasing it",
            "prompt token count of 140000 exceeds the limit of 131072",
            "Prompt contains 140000 tokens, too large for model with 131072 maximum context length",
            "413 Your request exceeded model token limit: 131,072 (requested: 140,000)",
        ] {
            assert_eq!(Refusal::read(error, true), Some(Tokens { limit: Some(131_072) }), "{error}");
        }
        assert_eq!(
            Refusal::read("400 invalid params, context window exceeds limit (2013)", true),
            Some(Tokens { limit: None })
        );
    }

    #[test]
    fn other_limits_are_no_token_limits() {
        assert_eq!(Refusal::read("413 request_too_large: Request exceeds the maximum size", true), Some(Bytes));
        assert_eq!(Refusal::read("413 status code (no body)", true), Some(Bytes));
        assert_eq!(Refusal::read("400 decoded body exceeds 4000000 bytes", true), Some(Bytes));
        assert_eq!(Refusal::read("400 At most 8 image(s) may be provided in one request.", false), Some(Images));
        assert_eq!(Refusal::read("429 Too many tokens, please wait before trying again.", true), Some(Rate));
        assert_eq!(Refusal::read("413 Request too large on tokens per minute (TPM): Limit 6000", true), Some(Rate));
        assert_eq!(Refusal::read("400 Could not process image", false), Some(Content));
    }

    #[test]
    fn a_stored_error_is_read_by_its_words_alone() {
        assert_eq!(Refusal::read_stored("413 status code (no body)"), Some(Bytes));
        assert_eq!(Refusal::read_stored("400 prompt is too long"), Some(Tokens { limit: None }));
        assert_eq!(Refusal::read_stored("400 Could not process image"), Some(Content));
        assert_eq!(Refusal::read_stored("401 Invalid token"), None);
    }

    #[test]
    fn an_outage_or_a_wrong_key_is_no_refusal() {
        for error in
            ["429 Rate limit reached", "500 Internal error", "529 Overloaded", "401 Invalid key", "fetch failed"]
        {
            assert_eq!(Refusal::read(error, false), None, "{error}");
        }
    }
}
