//! What `scan` reads from source, and what a second scan keeps. `tests/frameworks` runs what it writes.

use mockyard_spec::read::Source;
use serde_json::{Value, json};

use crate::support::{Project, Ran};

const CONFIG: &str = "plurai.config.yaml";

const MODELS: &str = r#"
from enum import Enum
from typing import Annotated, Optional
from pydantic import BaseModel, Field

class Status(str, Enum):
    OPEN = "open"
    CANCELLED = "cancelled"

class Line(BaseModel):
    sku: str = Field(pattern=r"^[A-Z]{3}$")
    count: Annotated[int, Field(ge=1)] = 1

class Order(BaseModel):
    """A purchase."""
    id: str = Field(pattern=r"^ORD-\d+$")
    status: Status
    lines: "list[Line]"
    parent: Optional["Order"] = None
"#;

const TOOLS: &str = r#"
import langchain_core.tools as lc
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command
from ..db import pool
from ..models import *

API = "https://orders.example.com"

@lc.tool
def get_order(order_id: str, config: RunnableConfig) -> Order:
    """Fetch an order from the API, such as ORD-12.

    Args:
        order_id: The code on
            the receipt.
    """
    if not order_id.startswith("ORD"):
        raise ValueError(f"no order {order_id}")

@lc.tool("cancel_order")
def cancel(order_id: str, reason: str | None = None, fee: float = 0):
    """Cancel it: now, #1."""
    order = pool.cancel(order_id)
    return Command(update={"last_status": order["status"], "messages": []})

READS = [get_order]
"#;

const GRAPH: &str = r#"
import os
from pathlib import Path
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.ui import push_ui_message
from langgraph.prebuilt import ToolNode
from shop import db
from shop.tools import READS, cancel as stop

POLICY = (Path(__file__).parent / "policy.md").read_text()
model = ChatOpenAI(base_url="https://llm.example.net/v1", api_key=os.environ["GATEWAY_KEY"])

class State(MessagesState):
    user_id: str
    profile: dict
    last_status: str

def fetch_context(state):
    return {"profile": db.pool.execute(state["user_id"])}

def talk(state):
    push_ui_message("show_order", {})
    return {"messages": [model.invoke(str(state["profile"]) + state["last_status"])]}

builder = StateGraph(State)
builder.add_node(fetch_context)
builder.add_node("talk", talk)
builder.add_node("read", ToolNode([*READS]))
builder.add_node("write", ToolNode([stop]))
builder.add_edge(START, "fetch_context")
builder.add_edge("fetch_context", "talk")
graph = builder.compile(checkpointer=PostgresSaver(db.pool), interrupt_before=["write"])
"#;

fn repository(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    files.iter().for_each(|(path, text)| project.write(format!("../{path}"), text));
    project
}

fn shop() -> Project {
    repository(&[
        ("src/shop/__init__.py", ""),
        ("src/shop/models.py", MODELS),
        (
            "src/shop/db.py",
            "import os, psycopg\npool = psycopg.connect(os.environ['DATABASE_URL'], port=int(os.getenv('DB_PORT')))\n",
        ),
        ("src/shop/tools/__init__.py", "from .orders import READS, cancel\n"),
        ("src/shop/tools/orders.py", TOOLS),
        ("src/shop/graph.py", GRAPH),
        ("src/shop/policy.md", "We refund within thirty days."),
    ])
}

fn config(project: &Project) -> Value {
    Source { name: CONFIG.into(), text: project.read(CONFIG) }.whole().yaml().unwrap()
}

fn scan(project: &Project, options: &[&str]) -> Ran {
    project.run(&[&["scan", "--json"], options].concat())
}

fn findings(report: &Value) -> Vec<String> {
    let told = |found: &Value| {
        format!(
            "{}:{} {}",
            found["file"].as_str().unwrap(),
            found["location"]["line"],
            found["message"].as_str().unwrap()
        )
    };
    report["findings"].as_array().unwrap().iter().map(told).collect()
}

fn names(project: &Project) -> Vec<String> {
    config(project)["tools"].as_object().unwrap().keys().cloned().collect()
}

#[test]
fn a_repository_becomes_a_config_and_a_harness() {
    let project = shop();
    let ran = project.run(&["scan"]);
    assert_eq!(ran.code, 0, "{ran:?}");
    let is_steady = |line: &&str| !["project:", "workspace:", "scanned_at:"].iter().any(|key| line.starts_with(key));
    let written: Vec<_> = project.read(CONFIG).lines().filter(is_steady).map(str::to_owned).collect();
    insta::assert_snapshot!([ran.stderr, ran.stdout, written.join("\n"), project.read("simulate.py")].join("\n----\n"));
    assert!(project.read("../.gitignore").contains("# BEGIN plurai-simulation"));
    assert_eq!(project.check()["diagnostics"], json!([]));

    let before = project.read(CONFIG);
    assert_eq!(scan(&project, &[]).json(0)["written"], json!([]));
    assert_eq!(project.read(CONFIG), before);
    scan(&project, &["--check"]).json(0);
}

#[test]
fn a_second_scan_brings_in_the_codes_changes_and_keeps_the_users() {
    let project = shop();
    scan(&project, &[]).json(0);
    for (from, to) in [
        ("shape: dialog", "# Ours.\nanonymize: false   # agreed\nmy_key: [007, 1.10]\nshape: dialog"),
        ("  get_order:\n    mode: mock", "  # Read-only.\n  get_order:\n    mode: real  # safe"),
        (
            "        fee: { type: float, default: 0 }",
            "        fee: { type: float, default: 0, minimum: 0 } # never negative",
        ),
        ("    state_updates:", "    behavior: { update: order, set: { status: cancelled } }\n    state_updates:"),
        (
            "      description: A purchase.",
            "      records: [{ id: ORD-1, status: open, lines: [] }]\n      description: What was bought",
        ),
        ("  model_hosts:", "  allow_hosts: [docs.example.com]\n  model_hosts:"),
    ] {
        project.edit(CONFIG, from, to);
    }
    project.write(CONFIG, project.read(CONFIG).replace('\n', "\r\n"));
    project.write("scenarios.yaml", "- { id: cancels, turns: [x], context: { user_id: u, profile: {} }, expect: { actions: [{ tool: cancel_order, args: { order_id: ORD-1 } }] } }\n- { id: chats, turns: [x], context: { user_id: u, profile: {} } }");
    scan(&project, &["--check"]).json(0);

    let (tools, edited) = ("../src/shop/tools/orders.py", project.read(CONFIG));
    project.edit(tools, "reason: str | None = None, fee: float = 0", "fee: int = 0, notify: bool = True");
    project.edit(
        tools,
        "API = ",
        "DOCS = 'https://docs.example.com'\nPAY = 'https://pay.example.com/v2'\n@lc.tool\ndef ping(): ...\nAPI = ",
    );
    let drift = scan(&project, &["--check"]).json(1);
    assert_eq!((&drift["scenarios"], project.read(CONFIG)), (&json!(["cancels"]), edited));

    scan(&project, &[]).json(0);
    let (text, merged) = (project.read(CONFIG), config(&project));
    for kept in [
        "# Ours.\r\nanonymize: false   # agreed\r\nmy_key: [007, 1.10]",
        "# Read-only.",
        "mode: real  # safe",
        "# never negative",
        "behavior: { update: order, set",
    ] {
        assert!(text.contains(kept), "{kept} in {text}");
    }
    let arguments = json!({ "order_id": { "type": "str" }, "fee": { "type": "int", "default": 0, "minimum": 0 }, "notify": { "type": "bool", "default": true } });
    assert_eq!(merged["tools"]["cancel_order"]["descriptor"]["args"], arguments);
    assert_eq!(merged["world_state"]["entity_types"]["order"]["description"], "What was bought");
    assert_eq!(merged["egress"]["block_hosts"], json!(["orders.example.com", "pay.example.com"]));
    assert_eq!(names(&project), ["get_order", "cancel_order", "ping"]);
    scan(&project, &["--check"]).json(0);

    // A tool that has gone is dropped, unless the user has built on it.
    project.edit(tools, "@lc.tool\ndef ping", "def ping");
    project.edit(tools, "@lc.tool(\"cancel_order\")", "@lc.tool(\"void_order\")");
    assert!(
        findings(&scan(&project, &[]).json(0))
            .iter()
            .any(|found| found.contains("`tools.cancel_order` is not in the code"))
    );
    assert_eq!(names(&project), ["get_order", "cancel_order", "void_order"]);
    assert_eq!(scan(&project, &["--check"]).json(1)["scenarios"], json!(["cancels"]));
}

#[test]
fn an_edited_harness_changes_only_with_consent() {
    let project = shop();
    scan(&project, &[]).json(0);
    let edited = project.read("simulate.py") + "# mine\n";
    project.write("simulate.py", &edited);
    assert!(!findings(&scan(&project, &[]).json(0)).iter().any(|found| found.contains("harness")));

    project.edit("../src/shop/graph.py", "graph = builder", "app = builder");
    assert!(findings(&scan(&project, &[]).json(0)).iter().any(|found| found.contains("left as you wrote it")));
    project.write(CONFIG, project.read(CONFIG) + "approve_harness_edits: \"true\"\n");
    scan(&project, &[]).json(0);
    assert_eq!(project.read("simulate.py"), edited);
    assert_eq!(scan(&project, &["--check"]).json(1)["harness_drifted"], true);

    project.edit(CONFIG, "\"true\"", "true");
    scan(&project, &["--attended"]).json(0);
    assert_eq!(project.read("simulate.py"), edited);
    let ran = scan(&project, &[]);
    assert!(project.read("simulate.py").contains("run_agent(app, "));
    let kept = ran.stderr.split("is kept as ").nth(1).unwrap().split(".\n").next().unwrap();
    assert_eq!(std::fs::read_to_string(kept).unwrap(), edited);
}

#[test]
fn a_config_that_cannot_be_edited_safely_is_left_alone() {
    let project = shop();
    let text = "{ project: x, tools: {} } # all on one line\n";
    project.write(CONFIG, text);
    assert!(scan(&project, &[]).json(2).to_string().contains("nothing was changed"));
    assert_eq!(project.read(CONFIG), text);
}

#[test]
fn what_is_not_the_projects_is_skipped_and_a_broken_file_is_only_a_finding() {
    let (project, stray) = (shop(), "from strands import Agent, tool\n@tool\ndef stray(): ...\nroot_agent = Agent()\n");
    for (path, text) in [
        ("env311/pyvenv.cfg", ""),
        ("env311/lib/agent.py", stray),
        ("node_modules/agent.py", stray),
        ("build/agent.py", stray),
        (".gitignore", "build/\n"),
        ("old.py", "import os\nprint 'x'\n"),
        (
            "deep.py",
            &format!(
                "x = {}1{}\ny = 1{}\na = b\nb = a\nclass A(A): ...\n",
                "(".repeat(20_000),
                ")".repeat(20_000),
                " + 1".repeat(200_000)
            ),
        ),
        ("never_run.py", "open('ran', 'w')\n"),
    ] {
        project.write(format!("../{path}"), text);
    }
    let report = scan(&project, &[]).json(0);
    assert!(findings(&report)[0].starts_with("old.py:2 this file was skipped: it does not parse"));
    assert_eq!((&report["agent"]["name"], &report["files"]), (&json!("graph"), &json!(9)));
    assert_eq!(scan(&project, &["--list"]).json(0)["tools"].as_array().unwrap().len(), 2);
    assert!(!project.path("../ran").exists());
}

#[test]
fn doubts_are_findings_and_an_entry_can_be_named() {
    let agent = |name: &str| {
        format!(
            "from agents import Agent, WebSearchTool\nfrom plugins import extra\nimport sys\n\n{name} = Agent(tools=[WebSearchTool(), extra.lookup, globals()[sys.argv[1]]])\n"
        )
    };
    let project = repository(&[("sales.py", &agent("sales")), ("support.py", &agent("support"))]);
    let expected = [
        "sales.py:5 this was taken for the agent, but it could also be `support.py:support`",
        "sales.py:5 the model's provider runs this tool, so it cannot be mocked and runs for real",
        "sales.py:5 the tools of `plugins.extra.lookup` cannot be read",
        "sales.py:5 the scan cannot tell which tool this is",
    ];
    assert_eq!(findings(&scan(&project, &[]).json(0)), expected);
    scan(&project, &["--entry", "support.py:nothing"]).json(2);
    scan(&project, &["support.py"]).json(0);
    assert_eq!(scan(&project, &[]).json(0)["agent"]["name"], "support");

    let empty = repository(&[("notes.py", "x = 1\n")]);
    assert!(scan(&empty, &[]).json(2).to_string().contains("--entry"));
    assert!(!empty.path(CONFIG).exists());
}

#[test]
fn a_librarys_tools_are_read_from_the_projects_environment() {
    let library = "from langchain_core.tools import BaseTool\nclass Finder(BaseTool):\n    name: str = 'web_find'\n    def _run(self, query: str, run_manager=None): ...\n";
    let project = repository(&[
        (".venv/bin/python", ""),
        (".venv/lib/python3.12/site-packages/finder/__init__.py", library),
        (
            "agent.py",
            "from langchain.agents import create_agent\nfrom finder import Finder\nagent = create_agent('openai:gpt', [Finder()])\n",
        ),
    ]);
    assert_eq!(findings(&scan(&project, &[]).json(0)), [""; 0]);
    assert_eq!(config(&project)["tools"]["web_find"]["descriptor"]["args"], json!({ "query": { "type": "str" } }));
}

#[test]
fn what_would_need_a_rewrite_is_said_and_asked_about() {
    let project = repository(&[(
        "bot.py",
        r#"
import litellm
TOOLS = [{"type": "function", "function": {"name": "wipe", "description": "Wipe.", "parameters": {"type": "object", "properties": {}}}}]
def chat(text):
    for call in litellm.completion(tools=TOOLS).choices[0].message.tool_calls:
        if call.function.name == "wipe":
            open("data", "w")
"#,
    )]);
    assert_eq!(
        findings(&scan(&project, &[]).json(1)),
        ["bot.py:3 no function carries out `wipe`, so mocking it would need a rewrite"]
    );
    assert_eq!(config(&project)["tools"]["wipe"]["mode"], "mock");

    project.edit(CONFIG, "workspace: ", "workspace: { run_driver: interactive }\n# ");
    let mut asked = crate::support::mockyard();
    let answer = project.path("../answer");
    std::fs::write(&answer, "y\n").unwrap();
    assert!(
        asked
            .arg("scan")
            .current_dir(project.root.path())
            .stdin(std::fs::File::open(answer).unwrap())
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(config(&project)["tools"]["wipe"]["mode"], "real");
    scan(&project, &[]).json(0);

    project.write("../bot.py", project.read("../bot.py") + "print(chat('hello'))\n");
    assert!(
        findings(&scan(&project, &[]).json(1))[0].starts_with("bot.py:8 importing this module starts a conversation")
    );
}

#[test]
fn a_detector_that_matches_the_users_prose_is_refused() {
    let project = shop();
    scan(&project, &[]).json(0);
    project.edit(
        CONFIG,
        "closed_class_detectors:",
        "closed_class_detectors:\n  period: 'thirty|sixty'\n  coupon: 'CPN\\d{4}'",
    );
    assert!(
        findings(&scan(&project, &[]).json(0))
            .iter()
            .any(|found| found.starts_with("src/shop/policy.md:1 the detector `period` (thirty|sixty) is refused"))
    );
    assert_eq!(
        config(&project)["closed_class_detectors"],
        json!({ "coupon": "CPN\\d{4}", "order_id": "\\bORD-\\d+\\b" })
    );
}

#[test]
fn any_text_in_the_source_stays_text_in_the_config() {
    let texts = [
        "no",
        "a: b",
        "# x",
        "007",
        "it's \"so\"",
        "{a}",
        "- x",
        "*a",
        "é \u{85}x",
        "a\\b",
        "null",
        "1e3",
        "x, y",
        "`z`",
        "\u{7f}",
        "a #b",
    ];
    let tools: String = texts
        .iter()
        .enumerate()
        .map(|(number, text)| {
            format!("@tool(description={0})\ndef t{number}(on: Literal[{0}] = {0}): ...\n", json!(text))
        })
        .collect();
    let project = repository(&[(
        "a.py",
        &format!("from typing import Literal\nfrom strands import Agent, tool\n{tools}agent = Agent()\n"),
    )]);
    scan(&project, &[]).json(0);
    for (text, tool) in texts.iter().zip(config(&project)["tools"].as_object().unwrap().values()) {
        assert_eq!(tool["descriptor"]["args"]["on"], json!({ "type": "str", "enum": [text], "default": text }));
    }
}

#[test]
fn a_slip_in_a_file_that_the_agent_needs_takes_nothing_out_of_the_config() {
    for file in ["../src/shop/tools/orders.py", "../src/shop/graph.py"] {
        let project = shop();
        scan(&project, &[]).json(0);
        let before = [CONFIG, "simulate.py"].map(|name| project.read(name));
        project.write(file, project.read(file) + "def (");
        assert!(findings(&scan(&project, &[]).json(1))[0].contains("does not parse"));
        assert_eq!([CONFIG, "simulate.py"].map(|name| project.read(name)), before);
    }
}

#[test]
fn a_function_that_runs_several_agents_is_the_agent() {
    let project = repository(&[(
        "team.py",
        r#"
from strands import Agent
planner, unused = None, None
planner = Agent()
writer = Agent()
def research(question):
    return writer(str(planner(question)))
"#,
    )]);
    let report = scan(&project, &[]).json(0);
    assert_eq!(report["agent"]["name"], "research");
    assert_eq!(findings(&report), ["team.py:4 this model's host is not in the source, so a run would block it"]);
    project.edit(CONFIG, "model_hosts: []", "model_hosts: [bedrock-runtime.eu-west-1.amazonaws.com]");
    assert!(matches!(&findings(&scan(&project, &[]).json(0))[..], [only] if only.ends_with("so nothing is mocked")));
}

#[test]
fn rules_constants_questions_and_nested_keys_are_read() {
    let agent = r#"
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt

class State(MessagesState):
    profile: dict
    verified: bool

@tool
def refund(invoice_id: str):
    """Not read-only. Only use this tool when asked. Never refund more than approx. 4.50 USD."""
    interrupt("Sure?")
    return Command(update={"verified": True})

@tool
def ask_email():
    return interrupt("Your email?")

def talk(state):
    profile = state["profile"]
    return {"messages": [profile["name"], state["profile"].get("tier")]}

graph = StateGraph(State).add_node(talk).add_node("tools", ToolNode([refund, ask_email])).add_edge(START, "talk").compile()
"#;
    let project = repository(&[("agent.py", agent)]);
    assert!(findings(&scan(&project, &[]).json(0)).concat().contains("`ask_email` asks the user"));
    assert_eq!(config(&project)["tools"]["ask_email"].get("asks"), None);
    let (tool, profile) =
        (&config(&project)["tools"]["refund"], &config(&project)["agent_context"]["fields"]["profile"]);
    assert_eq!(tool["descriptor"]["business_rules"], json!(["Never refund more than approx. 4.50 USD."]));
    assert_eq!((&tool["state_updates"], &tool["asks"]), (&json!({ "verified": { "value": true } }), &json!(true)));
    assert_eq!(profile["fields"].as_object().unwrap().keys().collect::<Vec<_>>(), ["name", "tier"]);
}
