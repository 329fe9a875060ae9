//! Reads a provider's error, to tell a limit on tokens from one on bytes, images or rate.

use std::sync::LazyLock;

use regex::Regex;

/// No model has a window under this, so a smaller figure in an error is something else.
const LEAST_WINDOW_TOKENS: usize = 2048;

/// An HTTP status. The thousands of a count, as in "429,120 tokens", are none.
static STATUS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[^0-9,])([45][0-9]{2}),?(?:$|[^0-9,])"));
static RATE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"per (?:min|hour|day)|(?-u:\btpm\b)|rate.limit|quota|please wait"));
static TOO_MANY: LazyLock<Regex> =
    LazyLock::new(|| pattern("too many|too much|at most|up to|more than|number of images|images per"));
static TOKENS: LazyLock<Regex> = LazyLock::new(|| pattern("token|context|prompt|input|length of"));
/// A limit that stands before its word, as in "200000 maximum", or after it. One that follows "by" is an excess.
static LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"maximum|limit|context (?:length|size|window)|n_ctx|\[1,";
    pattern(&format!(r#"([0-9][0-9,]{{3,}}) maximum|(?:{words})[a-z :('"]{{0,40}}?(?:by [0-9]|([0-9][0-9,]{{3,}}))"#))
});

/// A refusal that a smaller or a later request could avoid. An outage, a wrong key or a damaged image is none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// The request has too many tokens. `limit` is the figure in the error.
    Tokens {
        limit: Option<usize>,
    },
    Bytes,
    Images,
    /// A limit on tokens over time.
    Rate,
}

impl Refusal {
    /// `too_large` is whether Pi takes the error for an overflow.
    pub fn read(error: Option<&str>, too_large: bool) -> Option<Self> {
        // Some servers give no error: they cut the input, and leave no room for any output.
        let Some(error) = error.map(str::to_lowercase) else {
            return too_large.then_some(Self::Tokens { limit: None });
        };
        let status = first_figure(&STATUS, &error);
        // HTTP 413 for a limit per minute says that this one request is over it, so no wait would help.
        if status == Some(429) || (RATE.is_match(&error) && status != Some(413)) {
            (too_large || error.contains("token")).then_some(Self::Rate)
        } else if error.contains("image") && TOO_MANY.is_match(&error) && !error.contains("tokens") {
            Some(Self::Images)
        } else if too_large && TOKENS.is_match(&error) && !error.contains("bytes") {
            Some(Self::Tokens { limit: first_figure(&LIMIT, &error).filter(|&limit| limit >= LEAST_WINDOW_TOKENS) })
        } else {
            too_large.then_some(Self::Bytes)
        }
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// The number that the first match captures.
fn first_figure(pattern: &Regex, text: &str) -> Option<usize> {
    let figure = pattern.captures(text)?.iter().skip(1).flatten().next()?;
    figure.as_str().replace(',', "").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::Refusal::{self, *};
    use super::pattern;

    const PI_SOURCE: &str =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../node_modules/@earendil-works/pi-ai/dist/utils/overflow.js");
    /// What stands in for the X and the Y of Pi's examples.
    const X: usize = 111_111;
    const Y: usize = 222_222;
    const NO_FIGURE: Refusal = Tokens { limit: None };

    fn limit(tokens: usize) -> Refusal {
        Tokens { limit: Some(tokens) }
    }

    /// Pi gives an example of each overflow error in the comment that opens its list of patterns.
    #[test]
    fn every_overflow_error_that_pi_knows_is_read_rightly() {
        let source = std::fs::read_to_string(PI_SOURCE).expect("Pi is installed: run npm ci");
        let (comment, _) = source.split_once("const OVERFLOW_PATTERNS").expect("Pi's list of patterns");
        let example = pattern(r"(?m)^ \* - (.+?): (.+)$");
        let read: Vec<_> = example
            .captures_iter(comment)
            .map(|found| {
                let (_, [provider, error]) = found.extract();
                let error = pattern(r"(?-u:\bX\b)").replace_all(error, X.to_string());
                let error = pattern(r"(?-u:\bY\b)").replace_all(&error, Y.to_string());
                (provider, Refusal::read(Some(&error), true).expect("a refusal"))
            })
            .collect();
        let expected = [
            ("Anthropic", limit(200_000)),
            ("Anthropic", Bytes),
            ("OpenAI", NO_FIGURE),
            ("OpenAI/LiteLLM", limit(131_072)),
            ("LiteLLM pre-call check", NO_FIGURE),
            ("OpenAI-compatible", limit(262_144)),
            ("Google", limit(1_048_575)),
            ("xAI", limit(131_072)),
            ("Groq", NO_FIGURE),
            ("OpenRouter", limit(X)),
            ("OpenRouter/Poolside", limit(Y)),
            ("Together AI", limit(Y)),
            ("llama.cpp", NO_FIGURE),
            ("LM Studio", NO_FIGURE),
            ("GitHub Copilot", limit(Y)),
            ("GitHub Copilot", Bytes),
            ("MiniMax", NO_FIGURE),
            ("Kimi For Coding", limit(X)),
            ("DS4", limit(Y)),
            // It does not say what was too large, so it teaches nothing.
            ("Cerebras", Bytes),
            ("OpenCode Go", Bytes),
            ("Mistral", limit(Y)),
            ("z.ai", NO_FIGURE),
            ("Xiaomi MiMo", NO_FIGURE),
            ("DashScope/Qwen", limit(X)),
            ("Ollama", NO_FIGURE),
        ];
        assert_eq!(read, expected);
    }

    #[test]
    fn a_figure_counts_only_where_it_is_the_limit() {
        for (error, expected) in [
            ("413 Your request exceeded model token limit: 131,072 (requested: 140,000)", limit(131_072)),
            ("400 tokens to keep is greater than the context length (n_keep: 9000 >= n_ctx: 4096)", limit(4096)),
            (
                r#"400 {"message":"exceeds the available context size","n_prompt_tokens":9000,"n_ctx":8192}"#,
                limit(8192),
            ),
            ("413 Request too large on tokens per minute (TPM): Limit 30000, Requested 41000", limit(30_000)),
            (r#"400 {"message":"prompt is too long: 70429 tokens > 64000 maximum","id":"req_1tpm"}"#, limit(64_000)),
            ("The input (429,120 tokens) exceeds the maximum context length of 400,000 tokens", limit(400_000)),
            ("400 prompt too long; exceeded max context length by 13461 tokens", NO_FIGURE),
            ("400 invalid params, context window exceeds limit (2013)", NO_FIGURE),
        ] {
            assert_eq!(Refusal::read(Some(error), true), Some(expected), "{error}");
        }
    }

    #[test]
    fn other_limits_are_no_token_limits() {
        assert_eq!(Refusal::read(Some("400 At most 8 image(s) may be provided in one request."), false), Some(Images));
        assert_eq!(Refusal::read(Some("429 Token limit exceeded"), true), Some(Rate));
        assert_eq!(Refusal::read(Some(r#"{"code":429,"message":"Token limit exceeded"}"#), true), Some(Rate));
        assert_eq!(Refusal::read(Some("Too many tokens, please wait before trying again."), true), Some(Rate));
        assert_eq!(
            Refusal::read(Some("Tokens per minute limit exceeded - too many tokens processed"), true),
            Some(Rate)
        );
    }

    #[test]
    fn any_other_error_is_no_refusal() {
        for error in [
            "429 Rate limit reached",
            "529 Overloaded",
            "401 Invalid token",
            "400 Could not process image",
            "fetch failed",
        ] {
            assert_eq!(Refusal::read(Some(error), false), None, "{error}");
        }
    }
}
