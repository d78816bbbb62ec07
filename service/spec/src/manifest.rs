//! `plurai.env.yaml`: the ids that tie a folder to its environment on the service.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub format: u32,
    pub env_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario_set_id: Option<String>,
}

impl Manifest {
    pub const FORMAT: u32 = 1;
}
