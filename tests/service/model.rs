//! Seeded random histories over two replicas, held against a plain in-memory model.

use std::{
    cell::RefCell,
    sync::{Arc, atomic::Ordering},
};

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};

use crate::support::{Api, Project, Proxy, Service, Store};

on_both_stores!(the_service_agrees_with_the_model);

const CONFIG: &str = "
tools:
  store_item:
  drop_item:
  transfer:
  survey:
  explode:
  create_item: { descriptor: { args: { tag: str, count: int } } }
  update_item: { descriptor: { args: { id: str, tag: str } } }
  delete_item: { descriptor: { args: { id: str } } }
  list_items: { descriptor: { args: { tag: str } } }
world_state:
  entity_types:
    item:
      fields:
        id: { type: str, required: true }
        tag: { type: str, required: true }
        count: { type: int, required: true }
      records: [{ id: i1, tag: a, count: 5 }, { id: i2, tag: b, count: 5 }, { id: i3, tag: a, count: 5 }]
";

const HANDLERS: &str = r#"
def store_item(world, id, tag, count):
    world.put("item", id, {"id": id, "tag": tag, "count": count})

def drop_item(world, id):
    return world.delete("item", id)

def transfer(world, source, target, count):
    for id, change in [(target, count), (source, -count)]:
        item = world.get("item", id) or fail("missing")
        item["count"] += change
        world.put("item", id, item)
        if item["count"] < 0:
            fail("short")

def survey(world, tag):
    return [world.all("item").keys(), world.find("item", tag = tag)]

def explode(world, id):
    world.delete("item", id)
    return 1 // len([])
"#;

#[derive(Clone, Debug)]
enum Step {
    Call(&'static str, Value, Mishap),
    Explode(String),
    /// The fork takes the other place.
    Fork(prop::sample::Index),
    Reset(Mishap),
    Reopen,
    LookBack(prop::sample::Index),
    Restart,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mishap {
    None,
    StoreReplyLost,
    /// The client never hears the reply, and sends the call again to the other replica.
    ClientReplyLost,
}

fn step() -> impl Strategy<Value = Step> {
    let (id, tag, count) = (|| "i[1-6]", || "[ab]", || 0..8i64);
    let call = prop_oneof![
        (id(), tag(), count())
            .prop_map(|(id, tag, count)| ("store_item", json!({ "id": id, "tag": tag, "count": count }))),
        id().prop_map(|id| ("drop_item", json!({ "id": id }))),
        (id(), id(), count()).prop_map(|(source, target, count)| (
            "transfer",
            json!({ "source": source, "target": target, "count": count })
        )),
        tag().prop_map(|tag| ("survey", json!({ "tag": tag }))),
        (tag(), count()).prop_map(|(tag, count)| ("create_item", json!({ "tag": tag, "count": count }))),
        (id(), tag()).prop_map(|(id, tag)| ("update_item", json!({ "id": id, "tag": tag }))),
        id().prop_map(|id| ("delete_item", json!({ "id": id }))),
        tag().prop_map(|tag| ("list_items", json!({ "tag": tag }))),
    ];
    let mishap =
        || prop_oneof![8 => Just(Mishap::None), 1 => Just(Mishap::StoreReplyLost), 1 => Just(Mishap::ClientReplyLost)];
    prop_oneof![
        80 => (call, mishap()).prop_map(|((tool, args), mishap)| Step::Call(tool, args, mishap)),
        3 => id().prop_map(Step::Explode),
        5 => any::<prop::sample::Index>().prop_map(Step::Fork),
        3 => mishap().prop_map(Step::Reset),
        3 => Just(Step::Reopen),
        8 => any::<prop::sample::Index>().prop_map(Step::LookBack),
        1 => Just(Step::Restart),
    ]
}

#[derive(Clone, Debug)]
struct World {
    items: Vec<Value>,
    /// Ids are never given out twice.
    used: Vec<Value>,
}

impl World {
    fn start() -> Self {
        let items =
            [("i1", "a"), ("i2", "b"), ("i3", "a")].map(|(id, tag)| json!({ "id": id, "tag": tag, "count": 5 }));
        Self { used: items.iter().map(|item| item["id"].clone()).collect(), items: items.into() }
    }

    fn position(&self, id: &Value) -> Option<usize> {
        self.items.iter().position(|item| item["id"] == *id)
    }

    fn tagged(&self, tag: &Value) -> Value {
        self.items.iter().filter(|item| item["tag"] == *tag).cloned().collect()
    }

    fn put(&mut self, item: Value) -> Value {
        self.used.push(item["id"].clone());
        match self.position(&item["id"]) {
            Some(position) => self.items[position] = item.clone(),
            None => self.items.push(item.clone()),
        }
        item
    }

    fn call(&mut self, tool: &str, args: &Value) -> Result<Value, &'static str> {
        let position = self.position(&args["id"]);
        Ok(match tool {
            "store_item" => (self.put(args.clone()), Value::Null).1,
            "drop_item" => position.map(|position| self.items.remove(position)).is_some().into(),
            "delete_item" => self.items.remove(position.ok_or("item not found")?),
            "list_items" => self.tagged(&args["tag"]),
            "survey" => json!([self.items.iter().map(|item| &item["id"]).collect::<Vec<_>>(), self.tagged(&args["tag"])]),
            "update_item" => self.put(json!({ "id": args["id"], "tag": args["tag"], "count": self.items[position.ok_or("item not found")?]["count"] })),
            "create_item" => {
                let id = (4..).map(|number| json!(format!("i{number}"))).find(|id| !self.used.contains(id));
                self.put(json!({ "id": id, "tag": args["tag"], "count": args["count"] }))
            }
            _ => {
                for (id, sign) in [("target", 1), ("source", -1)] {
                    let position = self.position(&args[id]).ok_or("missing")?;
                    let count = self.items[position]["count"].as_i64().unwrap() + sign * args["count"].as_i64().unwrap();
                    self.items[position]["count"] = (count >= 0).then_some(count).ok_or("short")?.into();
                }
                Value::Null
            }
        })
    }

    fn changes(&self) -> Value {
        let (start, find) =
            (Self::start(), |world: &Self, id| world.position(id).map(|position| world.items[position].clone()));
        let changed = self.used.iter().filter(|id| find(self, id) != find(&start, id));
        let changed: serde_json::Map<_, _> =
            changed.map(|id| (id.as_str().unwrap().to_owned(), json!(find(self, id)))).collect();
        if changed.is_empty() { json!({}) } else { json!({ "item": changed }) }
    }
}

/// A session, and the world after each of its calls.
struct Modelled {
    session: Api,
    history: Vec<(&'static str, World)>,
}

impl Modelled {
    fn new(session: Api) -> Self {
        Self { session, history: vec![("", World::start())] }
    }

    fn assert_at(&self, session: &Api, seq: usize, query: &str) {
        let (state, world) = (session.get(&format!("/state{query}")).ok(), &self.history[seq].1);
        assert_eq!(state["seq"], seq);
        assert_eq!(
            state["records"]["item"].as_object().unwrap().values().collect::<Vec<_>>(),
            Vec::from_iter(&world.items)
        );
        assert_eq!(session.get(&format!("/changes{query}")).ok()["changes"], world.changes());
    }
}

struct Rig {
    replicas: [Service; 2],
    mock: Api,
    proxy: Arc<Proxy>,
}

impl Rig {
    fn play(&mut self, steps: Vec<(Step, usize, usize)>) {
        let mut sessions = [0, 1].map(|_| Modelled::new(self.mock.via(&self.replicas[0]).session()));
        for (step, which, replica) in steps {
            let (modelled, other) = (&mut sessions[which], &self.replicas[1 - replica]);
            let session = modelled.session.via(&self.replicas[replica]);
            if matches!(step, Step::Call(.., Mishap::StoreReplyLost) | Step::Reset(Mishap::StoreReplyLost)) {
                self.proxy.lose_next_reply();
            }
            match step {
                Step::Call(tool, args, mishap) => {
                    let agent = session.as_agent().with("mockyard-seq", modelled.history.len() - 1);
                    let agent = if mishap == Mishap::ClientReplyLost {
                        agent.with("idempotency-key", rand::random::<u64>())
                    } else {
                        agent
                    };
                    let reply = agent.call(tool, &args).ok();
                    if mishap == Mishap::ClientReplyLost {
                        assert_eq!(agent.via(other).call(tool, &args).ok(), reply);
                    }
                    let before = modelled.history.last().unwrap().1.clone();
                    let mut after = before.clone();
                    let expected = after.call(tool, &args);
                    assert_eq!(
                        reply.get("result").cloned().ok_or(reply["error"]["message"].as_str().unwrap_or_default()),
                        expected
                    );
                    assert_eq!(reply["seq"], modelled.history.len());
                    modelled.history.push((tool, if expected.is_ok() { after } else { before }));
                }
                Step::Explode(id) => drop(session.call("explode", json!({ "id": id })).refusal(500, "handler_failed")),
                Step::Fork(at) => {
                    let at = at.index(modelled.history.len());
                    sessions[1 - which] = Modelled {
                        session: session.fork(json!({ "at": at })),
                        history: modelled.history[..=at].to_vec(),
                    };
                }
                Step::Reset(_) => {
                    session.post("/reset", "").ok();
                    modelled.history.truncate(1);
                }
                Step::Reopen => {
                    session.delete().ok();
                    *modelled = Modelled::new(self.mock.via(other).open(json!({ "id": session.last_part() })));
                    session.as_agent().call("survey", json!({ "tag": "a" })).refusal(404, "not_found");
                }
                Step::LookBack(at) => {
                    let at = at.index(modelled.history.len());
                    modelled.assert_at(&session, at, &format!("?at={at}"));
                }
                Step::Restart => self.replicas[replica].restart(),
            }
            self.proxy.disarm();
        }
        for (modelled, replica) in
            sessions.iter().flat_map(|modelled| self.replicas.iter().map(move |replica| (modelled, replica)))
        {
            let session = modelled.session.via(replica);
            modelled.assert_at(&session, modelled.history.len() - 1, "");
            let tools: Vec<_> = modelled.history[1..].iter().map(|(tool, _)| json!(tool)).collect();
            assert_eq!(session.journal().iter().map(|entry| entry["tool"].clone()).collect::<Vec<_>>(), tools);
        }
    }
}

fn the_service_agrees_with_the_model(store: Store) {
    // Every lost reply would be logged.
    let mut variables = [store.variables(), vec![("MOCKYARD_LOG", "off".into())]].concat();
    let (proxy, first) = (Proxy::insert(&mut variables), Service::start_with(variables));
    let mock = first.deploy(&Project::new(CONFIG).with("mocks.star", HANDLERS));
    let rig = RefCell::new(Rig { replicas: [first.replica(), first], mock, proxy: proxy.clone() });

    let config = Config {
        cases: 30,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        max_shrink_time: 30_000,
        ..Config::default()
    };
    let histories = prop::collection::vec((step(), 0..2usize, 0..2usize), 1..120);
    let play = |steps| {
        rig.borrow_mut().play(steps);
        Ok(())
    };
    TestRunner::new(config).run(&histories, play).unwrap();
    assert!(store == Store::Embedded || proxy.lost.load(Ordering::SeqCst) > 20, "no store replies were lost");
}

/// The SQL log can lose a reply only when its database is another process.
#[test]
fn the_service_agrees_with_the_model_on_postgres_alone() {
    the_service_agrees_with_the_model(Store::PostgresAlone);
}
