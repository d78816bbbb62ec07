//! Brings what has changed in the code since the last scan, or in a source since its last import, into a config that the user has edited since.

use mockyard_spec::json::Object;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    Added,
    Changed,
    Removed,
    /// The code no longer has it, and it stays because the user has built on it.
    Orphaned,
    /// Both the code and the user have changed it, and the user's stays.
    Contested,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub path: Vec<String>,
    pub change: How,
}

impl Change {
    pub fn is_made(&self) -> bool {
        !matches!(self.change, How::Orphaned | How::Contested)
    }
}

pub struct Merge<'a> {
    /// Whether there has been a scan, without which nothing is known to be the user's own addition.
    has_history: bool,
    /// Tools that handlers or scenarios name.
    is_in_use: &'a dyn Fn(&str) -> bool,
    path: Vec<String>,
    changes: Vec<Change>,
}

/// `last` is what the last scan found, or null.
pub fn merge(last: &Value, found: &Value, current: &Value, is_in_use: &dyn Fn(&str) -> bool) -> (Value, Vec<Change>) {
    let mut merge = Merge { has_history: !last.is_null(), is_in_use, path: Vec::new(), changes: Vec::new() };
    let merged = merge.mapping(last, found, current);
    (merged, merge.changes)
}

impl Merge<'_> {
    fn note(&mut self, change: How) {
        self.changes.push(Change { path: self.path.clone(), change });
    }

    fn steps(&self) -> Vec<&str> {
        self.path.iter().map(String::as_str).collect()
    }

    /// The code alone decides which tools and arguments there are.
    fn is_structure(&self) -> bool {
        matches!(self.steps()[..], ["tools", _] | ["tools", _, "descriptor", "args", _])
    }

    fn mapping(&mut self, last: &Value, found: &Value, current: &Value) -> Value {
        let keys = [current, found].into_iter().filter_map(Value::as_object).flat_map(Object::keys);
        let mut merged = Object::new();
        for key in itertools::Itertools::unique(keys) {
            self.path.push(key.clone());
            // A descriptor has one of the two, and the user's choice stands.
            let rival = [("args", "input_schema"), ("input_schema", "args")]
                .into_iter()
                .find(|(own, _)| own == key)
                .map(|(_, rival)| rival);
            let is_displaced = self.path.len() == 4
                && rival.is_some_and(|rival| current.get(rival).is_some_and(|own| Some(own) != last.get(rival)));
            if !is_displaced || current.get(key).is_some() {
                merged.extend(
                    self.value(last.get(key), found.get(key), current.get(key)).map(|value| (key.clone(), value)),
                );
            }
            self.path.pop();
        }
        merged.into()
    }

    fn value(&mut self, last: Option<&Value>, found: Option<&Value>, current: Option<&Value>) -> Option<Value> {
        let or_null = |value: Option<&Value>| value.cloned().unwrap_or_default();
        match (found, current) {
            (Some(found), None) if last != Some(found) || self.is_structure() || self.path == ["tools"] => {
                self.note(How::Added);
                Some(found.clone())
            }
            (_, None) => None,
            (None, Some(current)) if self.is_structure() => self.gone(last, current),
            (found, Some(current))
                if found == Some(current) || self.steps().last() == Some(&"mode") && self.path.len() == 3 =>
            {
                Some(current.clone())
            }
            (Some(Value::Object(_)), Some(current @ (Value::Object(_) | Value::Null))) => {
                Some(self.mapping(&or_null(last), &or_null(found), current))
            }
            (found, Some(current)) if found == last => Some(current.clone()),
            (found, Some(current)) if Some(current) == last => {
                self.note(if found.is_some() { How::Changed } else { How::Removed });
                found.cloned()
            }
            (None, Some(current)) if self.path.len() == 3 && self.path[0] == "world_state" => Some(current.clone()),
            (None, Some(current @ Value::Object(_))) => Some(self.mapping(&or_null(last), &Value::Null, current)),
            (None | Some(Value::Array(_)), Some(Value::Array(own))) if self.path[0] != "tools" => {
                Some(self.list(&or_null(last), &or_null(found), own))
            }
            (_, Some(current)) => {
                if last.is_some() {
                    self.note(How::Contested);
                }
                Some(current.clone())
            }
        }
    }

    /// A tool or an argument that the code does not have.
    fn gone(&mut self, last: Option<&Value>, current: &Value) -> Option<Value> {
        let is_tool = self.path.len() == 2;
        let is_kept = match last {
            None if self.has_history => return Some(current.clone()),
            None => true,
            Some(last) => is_tool && (last != current || (self.is_in_use)(&self.path[1])),
        };
        self.note(if is_kept { How::Orphaned } else { How::Removed });
        is_kept.then(|| current.clone())
    }

    /// What the code has gained is added, and what it has lost is taken out.
    fn list(&mut self, last: &Value, found: &Value, own: &[Value]) -> Value {
        let [last, found] = [last, found].map(|list| list.as_array().map_or_default(Vec::as_slice));
        let is_same = |one: &Value, other: &Value| {
            one == other || one.get("name").is_some_and(|name| Some(name) == other.get("name"))
        };
        let kept: Vec<_> = own.iter().filter(|item| found.contains(item) || !last.contains(item)).collect();
        let gained = found.iter().filter(|item| !last.contains(item) && !kept.iter().any(|own| is_same(own, item)));
        let merged: Vec<Value> = kept.iter().copied().chain(gained).cloned().collect();
        if merged != own {
            self.note(How::Changed);
        }
        merged.into()
    }
}
