//! An engine on a session in memory, driven through the calls that the adapter makes.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::TestSession;
use crate::Engine;
use crate::ids::Tool;

pub struct TestEngine {
    pub engine: Engine,
    pub pi: TestSession,
}

impl TestEngine {
    /// An engine with all fifteen tools and a huge window, on a new session with no file.
    /// `settings` is the key `tokenBudget`.
    pub fn new(settings: Value) -> Self {
        Self::start(TestSession::default(), settings, json!({}))
    }

    /// An engine on a new session whose file lies in `folder`.
    pub fn stored(folder: &Path, id: &str) -> Self {
        Self::start(TestSession::stored(&folder.join(format!("{id}.jsonl")), id), json!({}), json!({}))
    }

    /// A subagent of this one, with a session file beside its own.
    pub fn launch(&mut self, name: &str) -> Self {
        let file = self.pi.file.as_ref().unwrap().with_file_name(format!("{name}.jsonl"));
        self.launch_on(TestSession::stored(&file, name), name)
    }

    pub fn launch_on(&mut self, pi: TestSession, name: &str) -> Self {
        let own = self.ask("task", json!(true));
        let mut task = own["context"].clone();
        task["parentAgentName"] = own["agentName"].clone();
        task["agentName"] = name.into();
        Self::start(pi, json!({}), json!({ "task": task }))
    }

    /// An engine on `pi`. `start` is laid over the input of the call `start`, as for a subagent.
    pub fn start(pi: TestSession, settings: Value, start: Value) -> Self {
        let mut started = Self { engine: Engine::default(), pi };
        started.configure(settings, 10_000_000);
        let file = started.pi.file.as_deref();
        let id = file.map_or("session".into(), |file| file.file_stem().unwrap().to_string_lossy());
        let directory = file.map_or("".as_ref(), |file| file.parent().unwrap());
        let tools = Tool::ALL.map(|tool| tool.to_string());
        let mut input = json!({
            "session": { "id": id, "file": file, "directory": directory },
            "sets": ["full"], "child": false, "registeredTools": tools, "activeTools": tools,
        });
        input.as_object_mut().unwrap().extend(start.as_object().cloned().unwrap());
        started.ask("start", input);
        started
    }

    /// Changes the settings, and switches to a model with this context window.
    pub fn configure(&mut self, settings: Value, window: usize) {
        let model = json!({ "key": "provider/model", "subscription": false, "declared": { "contextWindow": window, "input": ["image"] } });
        let config = json!({
            "settings": settings, "compaction": null, "env": {}, "model": model,
            "activeTools": Tool::ALL.map(|tool| tool.to_string()), "systemPrompt": "", "declarations": "",
        });
        self.ask("configure", config);
    }

    /// The whole reply to a call, with its `value` and `alerts`, once every job that it waits for has run.
    pub fn reply(&mut self, call: &str, input: Value) -> Result<Value> {
        loop {
            let reply = self.engine.call(call, &input.to_string(), &self.pi)?;
            match self.engine.take_job() {
                Some(job) => job()?,
                None => return Ok(serde_json::from_str(&reply)?),
            }
        }
    }

    /// The value of a call that must succeed.
    pub fn ask(&mut self, call: &str, input: Value) -> Value {
        let mut value = self.reply(call, input).unwrap()["value"].take();
        if value["status"] == "ready" { value["value"].take() } else { value }
    }

    /// Runs one of our tools as Pi would, storing the call and its result. Returns the result's JSON.
    pub fn tool(&mut self, name: &str, input: Value) -> Value {
        self.pi.call(name, input.clone());
        let reply = self.ask("tool", json!({ "name": name, "id": "call", "input": input }));
        let text = reply["text"].as_str().unwrap();
        self.pi.result(name, text, reply["isError"] == true);
        serde_json::from_str(text).unwrap()
    }
}
