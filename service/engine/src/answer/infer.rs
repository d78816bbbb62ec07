//! Infers a behavior from a tool's name, its arguments and the entity types.
//! It gives up, with its reason, wherever a name could mean something else.

use std::ops::Range;

use mockyard_spec::{definition::Entities, entity::Entity, json::Object, tool::Tool, words::squash};
use serde_json::Value;

use super::{
    Surroundings,
    bind::{self, Request},
    names,
    operation::{Operation, Source, Verb},
};
use crate::pack::TypeId;

/// An entity type named in a run of words.
struct Mention {
    of: TypeId,
    words: Range<usize>,
    is_plural: bool,
}

pub fn infer(tool: &Tool, around: &Surroundings) -> Result<Operation, String> {
    let words = names::words(&tool.name);
    if let Some(transition) = transition(tool, &words, around) {
        return Ok(transition);
    }
    // A word that names an entity type, such as `book` in `book_get`, is not the verb unless no other is.
    let is_entity = |word: &String| mention(std::slice::from_ref(word), around.entities).is_some();
    let verbs = || words.iter().enumerate().filter_map(|(at, word)| Some((at, names::verb(word)?)));
    let (at, verb) = verbs()
        .find(|(at, _)| !is_entity(&words[*at]))
        .or_else(|| verbs().next())
        .ok_or("its name has no verb that says what it does to a record")?;
    // `crm_get_user` has a prefix, and `user_get` has its verb last.
    let is_verb_last = at + 1 == words.len();
    let object = before_preposition(if is_verb_last { &words[..at] } else { &words[at + 1..] });

    let (of, is_plural, before, after) = match mention(object, around.entities) {
        Some(Mention { of, words, is_plural }) => {
            (of, is_plural, &object[..if is_verb_last { 0 } else { words.start }], &object[words.end..])
        }
        // Then the object must be one of its fields, as in `change_email(user_id, …)`.
        None if matches!(verb, Verb::Get | Verb::Update) => (
            keyed_by_argument(tool, around.entities).ok_or("its name has no entity type in it")?,
            false,
            object,
            &[][..],
        ),
        None => return Err("its name has no entity type in it".to_owned()),
    };
    let entity = &around.entities[of.0];
    let is_many = is_plural || object.iter().any(|word| word == "list" || word == "all");
    let verb = if verb == Verb::Get && is_many { Verb::List } else { verb };
    if verb.writes() {
        doubt_the_write(&words, at, is_plural, tool, entity)?;
    }

    let is_owner = |word: &&String| !verb.writes() && is_entity(word);
    let rest = before.iter().filter(|word| !is_owner(word)).chain(after).map(String::as_str);
    let rest: Vec<&str> = rest.filter(|word| !names::FILLERS.contains(word)).collect();
    let mut request = Request { is_mine: object.iter().any(|word| word == "my"), ..Request::new(verb, of) };
    if !rest.is_empty() {
        qualify(&mut request, &rest, before.is_empty(), tool, entity)?;
    }
    let mut operation = bind::bind(&request, tool, around)?;
    if verb == Verb::List && !operation.ignored.is_empty() && words[at] == "find" {
        operation = bind::bind(&Request { verb: Verb::Search, ..request }, tool, around)?;
    }
    doubt_the_binding(&operation, &words[at], tool, entity).map(|()| operation)
}

/// The declared surface that a name such as `send_confirmation_email` ends with.
pub fn surface(tool: &Tool, around: &Surroundings) -> Option<String> {
    let words = names::words(&tool.name);
    let (head, recipient) = words.split_at(before_preposition(&words).len());
    let is_for_user = recipient.last().is_none_or(|last| last == "user" || last == "customer");
    let object = head.strip_prefix(&["send".to_owned()]).filter(|_| is_for_user)?;
    let named = around.surfaces?.iter().filter(|surface| object.ends_with(&names::words(surface)));
    named.max_by_key(|surface| surface.len()).cloned()
}

/// Refuses names whose write may be to something else than one record of the type.
fn doubt_the_write(
    words: &[String],
    verb_at: usize,
    is_plural: bool,
    tool: &Tool,
    entity: &Entity,
) -> Result<(), String> {
    if let Some(guard) = words[..verb_at].iter().find(|word| is_guard(word)) {
        Err(format!("`{guard}` may mean that it writes nothing"))
    } else if let Some(place) =
        words[verb_at..].iter().find(|word| ["from", "to", "in", "into", "on", "of", "at"].contains(&word.as_str()))
    {
        Err(format!("with `{place}`, it may change something other than the `{}`", entity.name))
    } else if is_plural {
        Err(format!("it may write several `{}` records", entity.name))
    } else if !tool.declares_arguments() {
        Err("it declares no arguments to say what to write".to_owned())
    } else {
        Ok(())
    }
}

/// Refuses an operation that would overlook what the call is about.
fn doubt_the_binding(operation: &Operation, verb: &str, tool: &Tool, entity: &Entity) -> Result<(), String> {
    let is_remark = |name: &&String| {
        ["reason", "note", "notes", "comment", "confirm", "confirmed", "force"].contains(&squash(name).as_str())
    };
    let is_required = |name: &&String| tool.arguments.fields()[*name].is_required();
    let selects_nothing = operation.filters.is_empty() && operation.queries.is_empty() && operation.key.is_empty();
    let overlooked = match operation.verb {
        Verb::Delete => operation.ignored.iter().find(|name| !is_remark(name)),
        Verb::List | Verb::Search if selects_nothing => operation.ignored.iter().find(is_required),
        _ => None,
    };
    let is_given_its_id = || {
        operation
            .assignments
            .iter()
            .any(|(field, source)| entity.key == [field.as_str()] && matches!(source, Source::Argument(_)))
    };
    match overlooked {
        Some(name) => Err(format!("`{name}` is no field of `{}`", entity.name)),
        None if ["book", "place", "submit", "open", "schedule"].contains(&verb) && is_given_its_id() => {
            Err(format!("given an id, `{verb}` may act on an existing `{}`", entity.name))
        }
        None => Ok(()),
    }
}

/// Words before a verb that turn it into a question or its opposite.
fn is_guard(word: &str) -> bool {
    ["can", "may", "should", "is", "not", "undo", "cancel", "preview", "validate", "simulate", "request", "dry", "test"]
        .contains(&word)
}

/// Accounts for the words beside the entity's name: a field, as in `get_order_status`,
/// or a state, as in `list_open_tickets`.
fn qualify(request: &mut Request, rest: &[&str], is_after: bool, tool: &Tool, entity: &Entity) -> Result<(), String> {
    let (phrase, fields) = (rest.concat(), &entity.shape.field.fields);
    let field = fields.keys().find(|field| squash(field) == phrase);
    let state = state_among(entity, |choice| squash(choice) == phrase);
    let returned = tool.returns.iter().flat_map(|returns| returns.fields.keys()).collect::<Vec<_>>();
    let returns_its_fields =
        !returned.is_empty() && returned.iter().all(|name| bind::field_for(entity, name).is_some());
    match (request.verb, field, state) {
        (Verb::Get | Verb::Update, Some(field), _) => request.subject = Some(field.clone()),
        (Verb::List | Verb::Search, _, Some(state)) => request.conditions = state,
        (Verb::Get, ..) if returns_its_fields && is_after => {
            request.caveat = Some(format!("it takes `{}` to be part of the `{}` itself", rest.join("_"), entity.name));
        }
        _ => return Err(format!("`{}` is not a plain {} of `{}`", rest.join("_"), request.verb, entity.name)),
    }
    Ok(())
}

/// `cancel_order(order_id)`, where an order has a state `cancelled`.
fn transition(tool: &Tool, words: &[String], around: &Surroundings) -> Option<Operation> {
    let (verb, object) = words.split_first()?;
    let named =
        mention(object, around.entities).filter(|named| named.words == (0..object.len()) && !named.is_plural)?;
    let set = state_among(&around.entities[named.of.0], |choice| names::is_past_of(choice, verb))?;
    bind::bind(&Request { set, only_key: true, ..Request::new(Verb::Update, named.of) }, tool, around).ok()
}

/// The one field and `enum` value that `is_meant` picks.
fn state_among(entity: &Entity, is_meant: impl Fn(&str) -> bool) -> Option<Object> {
    let choices = entity
        .shape
        .field
        .fields
        .iter()
        .flat_map(|(name, field)| field.choices.iter().flatten().map(move |choice| (name, choice)));
    let meant: Vec<(&String, &Value)> = choices.filter(|(_, choice)| choice.as_str().is_some_and(&is_meant)).collect();
    let [(field, choice)] = meant[..] else { return None };
    Some(Object::from_iter([(field.clone(), choice.clone())]))
}

/// The head of a phrase is its last noun, so the last and longest mention wins.
fn mention(words: &[String], entities: &Entities) -> Option<Mention> {
    let mentions = entities.keys().enumerate().flat_map(|(index, name)| {
        let name = names::words(name);
        let (last, first) = name.split_last().map_or_default(|(last, first)| (last.clone(), first.to_vec()));
        words.windows(first.len() + 1).enumerate().filter_map(move |(start, window)| {
            let (end, begin) = window.split_last()?;
            // The type itself may be named in the plural.
            let is_plural = names::is_plural_of(end, &last)
                || (*end == last && end.ends_with('s') && !end.ends_with("ss") && !end.ends_with("us"));
            let matches = begin == first && (is_plural || *end == last || names::is_plural_of(&last, end));
            matches.then_some(Mention { of: TypeId(index), words: start..start + window.len(), is_plural })
        })
    });
    mentions.max_by_key(|mention| (mention.words.end, mention.words.len()))
}

/// The one entity type whose id is among the arguments, as in `get_balance(account_id)`.
fn keyed_by_argument(tool: &Tool, entities: &Entities) -> Option<TypeId> {
    let arguments: Vec<String> = tool.arguments.fields().keys().map(|name| squash(name)).collect();
    let mut keyed = entities.keys().enumerate().filter(|(_, name)| arguments.contains(&squash(&format!("{name}id"))));
    keyed.next().filter(|_| keyed.next().is_none()).map(|(index, _)| TypeId(index))
}

/// The entity type that a tool's name is about.
pub fn named_type(tool: &Tool, entities: &Entities) -> Option<TypeId> {
    let words = names::words(&tool.name);
    let words = before_preposition(&words);
    // In `search_user_docs`, what comes back is docs.
    let adds_nothing = |word: &String| names::FILLERS.contains(&word.as_str()) || names::verb(word).is_some();
    mention(words, entities).filter(|named| words[named.words.end..].iter().all(adds_nothing)).map(|named| named.of)
}

fn before_preposition(words: &[String]) -> &[String] {
    words.split(|word| names::PREPOSITIONS.contains(&word.as_str())).next().unwrap_or_default()
}
