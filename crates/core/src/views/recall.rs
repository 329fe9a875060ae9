//! `/recall`: brings an earlier session of the project in.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::history::Pending;
use crate::tools::Workspace;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RecallRequest {}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RecallOutcome {}

pub fn recall(_: &mut Workspace, _: RecallRequest) -> Result<Pending<RecallOutcome>> {
    bail!("It is not built yet.")
}
