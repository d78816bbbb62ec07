//! A config's tools, entity types and context, checked and ready to use.

use indexmap::IndexMap;
use serde_json::json;

use crate::{
    config::{Config, EntityConfig, Mode},
    diagnostic::Diagnostics,
    entity::Entity,
    field::Field,
    limits,
    read::Place,
    shape::{Role, Shape},
    tool::{Tool, settle_each},
};

/// Holds the results of `observe` tools that fit no declared entity type.
pub const OBSERVATION: &str = "observation";

pub type Entities = IndexMap<String, Entity>;

#[derive(Debug)]
pub struct Definition {
    pub tools: IndexMap<String, Tool>,
    pub entities: Entities,
    /// Checks the context fields that are given; which must be given depends on who asks.
    pub context: Shape,
}

impl Definition {
    pub fn compile(config: &Config, root: &Place, found: &mut Diagnostics) -> Option<Self> {
        if config.tools.len() > limits::TOOLS {
            let message = format!("there are {} tools; the limit is {}", config.tools.len(), limits::TOOLS);
            found.push(root.at("tools").key_error(message));
            return None;
        }
        let declared = &config.world_state.entity_types;
        let names: Vec<String> = declared.keys().cloned().collect();
        let place = root.down(["world_state", "entity_types"]);

        let observation = (OBSERVATION.to_owned(), EntityConfig::default());
        let observes = config.tools.values().any(|tool| tool.mode == Mode::Observe && tool.capture.is_none());
        let built_in = (observes && !declared.contains_key(OBSERVATION)).then_some((&observation.0, &observation.1));
        let entities = (declared.iter().chain(built_in))
            .filter_map(|(name, entity)| {
                Some((name.clone(), Entity::compile(name, entity, &names, &place.at(name), found)?))
            })
            .collect();

        let place = root.at("tools");
        let tools = (config.tools.iter())
            .filter_map(|(name, tool)| Some((name.clone(), Tool::compile(name, tool, &names, &place.at(name), found)?)))
            .collect();

        let place = root.down(["agent_context", "fields"]);
        let mut fields = config.agent_context.fields.clone();
        settle_each(&mut fields, Role::Data, &names, &place, found);
        if found.has_errors() {
            return None;
        }
        let context = Field::object(fields);
        let mut schema = context.schema(false);
        schema["required"] = json!([]);
        let context = found.take(Shape::new(context, &schema).map_err(|problem| place.problem(&problem)))?;
        Some(Self { tools, entities, context })
    }
}
