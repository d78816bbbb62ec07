//! Default records, in the forms that people save them.

use serde_json::{Value, json};

use crate::support::{Project, Service, Store};

fn with_records(file: &str, content: impl AsRef<[u8]>) -> Project {
    let config = format!(
        "
world_state:
  entity_types:
    site:
      fields:
        site_id: {{ type: int, required: true }}
        zip: {{ type: str, required: true }}
        rent: {{ type: float, required: true }}
        open: {{ type: bool, required: true }}
        since: {{ type: date, required: true }}
        tags: {{ type: list, required: false }}
      records: {file}"
    );
    Project::new(&config).with(file, content)
}

fn loaded(service: &Service, project: &Project) -> Value {
    service.deploy(project).session().records()
}

#[test]
fn every_form_gives_the_same_records() {
    let first =
        json!({ "site_id": 2, "zip": "01234", "rent": 1234.5, "open": true, "since": "2026-02-01", "tags": ["a"] });
    let second = json!({ "site_id": 1, "zip": "90210", "rent": 80, "open": false, "since": "2026-12-25" });
    let clean = "site_id,zip,rent,open,since,tags\n2,01234,1234.5,true,2026-02-01,\"[\"\"a\"\"]\"\n1,90210,80,false,2026-12-25,\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{}", clean.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let yaml = "2: { zip: 01234, rent: 1234.50, open: yes, since: 2026-02-01, tags: [a] }\n1: { zip: 90210, rent: 80, open: false, since: 2026-12-25 }";
    let spreadsheet = "Sites, as of today\r\n;;\r\nSite ID;ZIP;Rent;Open;Since;Tags;\r\n2;01234;1.234,5;TRUE;01.02.2026;\"[\"\"a\"\"]\";\r\n;;;\r\n1;90210;80;no;25.12.2026;;\r\n";
    let american = "site_id, zip, rent, open, since, tags\n2, 01234,\"$1,234.50\", Y, 2/1/2026,\"[\"\"a\"\"]\"\n1.0, 90210, 80, N, 12/25/2026 0:00";
    let forms: [(&str, Vec<u8>); 8] = [
        ("a.json", json!([first, second]).to_string().into()),
        ("b.json", format!("\u{feff}{:#}", json!({ "2": first, "1": second })).into()),
        ("c.jsonl", format!("{first}\r\n\r\n{second}").into()),
        ("d.yaml", yaml.into()),
        ("e.csv", clean.into()),
        ("f.CSV", spreadsheet.into()),
        ("g.csv", american.into()),
        ("h.tsv", utf16),
    ];
    let service = Service::start(Store::Embedded);
    for (file, content) in forms {
        assert_eq!(
            loaded(&service, &with_records(file, content)).to_string(),
            json!({ "site": { "2": first, "1": second } }).to_string(),
            "{file}"
        );
    }
}

#[test]
fn yaml_does_not_retype_a_string_field() {
    let typed = [
        "NO",
        "2027-01-02",
        "12:30",
        "007",
        "1.10",
        "+4420",
        "1e3",
        "0x1F",
        "true",
        "123456789012345678901234567890",
        ".inf",
    ];
    let config = format!(
        "
tools:
  pick: {{ descriptor: {{ args: {{ text: {{ type: str, enum: [{list}], default: 007 }} }} }} }}
world_state:
  entity_types:
    note:
      fields: {{ texts: {{ type: list, required: true, items: str }} }}
      records: {{ 007: {{ texts: [{list}] }} }}",
        list = typed.join(", ")
    );
    let project = Project::new(&config).with(
        "scenarios.yaml",
        format!("- {{ id: 1, state: {{ note: {{ 1.10: {{ texts: [{}] }} }} }} }}", typed.join(", ")),
    );
    let service = Service::start(Store::Embedded);
    let mock = service.deploy(&project);
    assert_eq!(
        mock.open(json!({ "scenario": "1" })).records(),
        json!({ "note": { "007": { "texts": typed }, "1.10": { "texts": typed } } })
    );
    assert_eq!(
        mock.get("/").ok()["tools"][0]["input_schema"]["properties"]["text"],
        json!({ "type": "string", "default": "007", "enum": typed })
    );
}

#[test]
fn a_faulty_or_ambiguous_record_is_named_with_its_line() {
    let header = "site_id,zip,rent,open,since\n";
    let record = r#"{"site_id": 1, "zip": "1", "rent": 1, "open": true, "since": "2026-01-01"}"#;
    for (file, content, place, cause) in [
        ("a.csv", format!("{header}1,1,1,true,01/02/2026"), "a.csv:2:1", "could be 2026-02-01 or 2026-01-02"),
        ("a.csv", format!("{header}\n1,1,\"1,234\",true,2026-01-01"), "a.csv:3:1", "could be 1234 or 1.234"),
        ("a.csv", format!("{header}1,1,1,5,true,2026-01-01"), "a.csv:2:1", "cell 6 (`2026-01-01`) has no column name"),
        ("a.csv", format!("{header}1,1,lots,true,2026-01-01"), "a.csv:2:1", "site `1`: `rent` must be a number"),
        ("a.csv", "site_id,zip\n1,1".to_owned(), "a.csv:1:1", "no column holds the required field `rent`"),
        ("a.json", format!("[{record},\n{record}]"), "a.json:2:1", "has the same id as an earlier one"),
        ("a.json", format!("{{\"2\":\n{record}}}"), "a.json:2:13", "filed under the id `2`"),
        ("a.json", format!("[\n{}]", record.replace("\"rent\": 1", "\"rent\": 1e999")), "a.json:2:36", "holds exactly"),
        ("a.jsonl", format!("{record}\n{{\"site_id\": }}"), "a.jsonl:2:13", "invalid JSON"),
        ("a.yaml", "- site_id: 1\n  zip: null".to_owned(), "a.yaml:", "site `1`:"),
        ("a.xlsx", String::new(), "a.xlsx", "must end in .json, .jsonl, .yaml or .csv"),
    ] {
        let errors = with_records(file, content).errors();
        assert!(errors.contains(place) && errors.contains(cause), "{errors}");
    }
    assert!(with_records("a.csv", b"site_id\n\xe9").errors().contains("not UTF-8"));
    assert!(with_records("../a.csv", header).errors().contains("outside the config's folder"));
}

#[test]
fn a_file_of_several_chunks_and_a_thousand_tools_are_served() {
    let rows: String = (0..30_000).map(|id| format!("{id},{},{}\n", id % 7, "x".repeat(150))).collect();
    let tools: String =
        (0..1_000).map(|index| format!("  t{index}_get_row: {{ descriptor: {{ args: {{ id: int }} }} }}\n")).collect();
    let world =
        "world_state: { entity_types: { row: { fields: { id: { type: int, required: true } }, records: rows.csv } } }";
    let project = Project::new(&format!("tools:\n{tools}  scan:\n{world}"))
        .with("rows.csv", format!("id,group,text\n{rows}"))
        .with(
            "mocks.star",
            "def scan(world):\n    return [len(world.all('row')), len(world.find('row', group = '3'))]",
        );
    let service = Service::start(Store::Embedded);
    let mock = service.deploy(&project);
    assert_eq!(mock.call("t999_get_row", json!({ "id": 29_999 })).result()["group"], "4");
    assert_eq!(mock.call("scan", "").result(), json!([30_000, 4_286]));

    let tools: String = (0..2_001).map(|index| format!("  t{index}:\n")).collect();
    assert!(Project::new(&format!("tools:\n{tools}")).errors().contains("there are 2001 tools; the limit is 2000"));
}

#[test]
fn with_no_records_a_new_id_fits_the_keys_pattern() {
    let project = Project::new(
        r"tools: { create_order: { descriptor: { args: {} } } }
world_state: { entity_types: { order: { fields: { id: { type: str, required: true, pattern: '^(EU|US)-[A-Z]\d{4}$' } } } } }",
    );
    assert_eq!(project.run(&["call", "create_order", "--json"]).json(0)["result"]["id"], "EU-A0001");
}
