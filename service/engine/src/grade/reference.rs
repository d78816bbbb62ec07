//! `expect.actions`: the attempt's world must equal the one that the reference solution leaves.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use mockyard_spec::{config::Mode, eval::Pattern, run::Checked, scenario::Action};
use serde_json::Value;

use super::{
    Evidence, Graded, Shortfall, calls,
    compare::{self, Match},
    owned_types,
    renaming::{self, Side},
};
use crate::{
    pack::TypeId,
    session::{Session, Start},
};

impl Evidence {
    /// The attempt's start with what it observed, and with faults off.
    pub fn reference_start(&self) -> Session {
        let observed = self.entries.iter().filter(|entry| entry.mode == Mode::Observe).flat_map(|entry| &entry.writes);
        let mut start = Start { faults: Vec::new(), ..Start::clone(&self.end.start) };
        start.writes.extend(observed.cloned());
        Session::new(self.end.revision.clone(), Arc::new(start), self.end.library.clone())
    }

    /// `reference` is the session that `actions` left.
    pub fn check_actions(&self, actions: &[Action], reference: &Session, ignored: &[&str]) -> Checked {
        self.checked("actions", self.leaves_same_world(actions, reference, ignored))
    }

    fn leaves_same_world(&self, actions: &[Action], reference: &Session, ignored: &[&str]) -> Graded {
        let (start, owned) = (reference.restarted().world, owned_types(&self.end.revision));
        let mut types: Vec<TypeId> =
            reference.world.written_types().merge(self.end.world.written_types()).dedup().collect();
        if let Some(owned) = owned {
            // What a real tool would leave in the agent's own store is unknown, so the call itself is demanded.
            let real: Vec<&Action> =
                actions.iter().filter(|action| self.end.revision.mock_call(action).is_none()).collect();
            for action in &real {
                let pattern = Pattern { error: Some(action.error), ..Pattern::new(&action.tool, action.args.clone()) };
                calls::count(&pattern, &self.calls(), "called")?;
            }
            match owned.first() {
                Some(of) if real.is_empty() && !self.can_see(*of) => return Err(Self::unread(&start.entity(*of).name)),
                _ => types.retain(|of| real.is_empty() || !owned.contains(of)),
            }
        }

        let record = |of: TypeId, value: Option<Value>| {
            let mut table = serde_json::json!({ &start.entity(of).name: value? });
            for path in ignored.iter().map(|path| path.split('.').collect::<Vec<_>>()) {
                let names_a_type = path[0] == "*" || start.pack().type_named(path[0]).is_ok();
                remove(&mut table, &if names_a_type { path } else { [&["*"], &path[..]].concat() });
            }
            table.get_mut(&start.entity(of).name).map(Value::take)
        };
        let [expected, actual] = [reference, &self.end].map(|session| Side::new(session, &start, &types, record));
        let [expected, actual] = renaming::under_one_renaming(&expected, &actual);

        let mut ids: IndexMap<&(TypeId, String), &str> = IndexMap::new();
        ids.extend(expected.iter().chain(&actual).map(|(key, (own_id, _))| (key, own_id.as_str())));
        let mut differences = Vec::new();
        for (key @ (of, id), own_id) in ids {
            let unwritten = || record(*of, start.get(*of, id).map(|stored| stored.parse()));
            let [wanted, held] =
                [&expected, &actual].map(|side| side.get(key).map_or_else(unwritten, |found| found.1.clone()));
            for place in compare::places(wanted.as_ref(), held.as_ref(), Match::Whole) {
                // Finding the writer reads the whole journal, and only the first few are shown.
                differences.push(match differences.len() < 20 && actual.contains_key(key) {
                    true => self.blame(&start, *of, own_id, &place),
                    false => compare::describe(&format!("{}.{own_id}", start.entity(*of).name), &place),
                });
            }
        }
        Shortfall::unless_same("the world differs from the reference's", differences)
    }
}

/// `*` stands for any key, and a path goes through every item of a list.
fn remove(value: &mut Value, path: &[&str]) {
    match (value, path) {
        (Value::Array(items), _) => items.iter_mut().for_each(|item| remove(item, path)),
        (Value::Object(map), [last]) => map.retain(|key, _| *last != "*" && key != last),
        (Value::Object(map), [step, rest @ ..]) => {
            map.iter_mut().filter(|(key, _)| *step == "*" || key == step).for_each(|(_, item)| remove(item, rest));
        }
        _ => {}
    }
}
