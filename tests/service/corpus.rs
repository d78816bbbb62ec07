//! Documents, and the three ways to search them.

use std::io::{Cursor, Write};

use serde_json::{Value, json};

use crate::support::{Project, Store, serve};

on_both_stores!(every_format_is_searched_and_sessions_keep_their_corpus);

fn pdf(text: &str) -> String {
    let page = format!("BT /F1 12 Tf 72 720 Td ({text}) Tj ET");
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".to_owned(),
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> >> >>".to_owned(),
        format!("<< /Length {} >>\nstream\n{page}\nendstream", page.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".to_owned(),
    ];
    let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), "xref\n0 6\n0000000000 65535 f \n".to_owned());
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", file.len())
}

fn docx(paragraphs: &str) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("word/document.xml", zip::write::SimpleFileOptions::default()).unwrap();
    write!(archive, r#"<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>{paragraphs}</w:body></w:document>"#).unwrap();
    archive.finish().unwrap().into_inner()
}

fn library() -> Project {
    let config = "
anonymize: false
tools:
  ask:
  search_docs: { descriptor: { args: { query: str } } }
  consult: { descriptor: { args: { question: str, top_k: int }, returns: { type: list, items: { fields: { title: str, content: str } } } }, behavior: { corpus: true } }";
    Project::new(config)
        .with("mocks.star", "def ask(world, query):\n    return world.search(query, 10)")
        .with("rag_corpus/returns.md", "# Refunds\n\nA refund takes five days. Refunds go to the card.")
        .with("rag_corpus/faq/b.txt", "The café is on the roof.")
        .with("rag_corpus/faq/a.TXT", "The café is on the roof.")
        .with("rag_corpus/shipping.html", "<style>.zebra {}</style><script>zebra()</script><h1>Shipping</h1><p>Parcels &amp; pallets are never refunded, whatever the carrier may have told you.</p>")
        .with("rag_corpus/terms.pdf", pdf("The warranty lasts two years."))
        .with("rag_corpus/leave.docx", docx("<w:p><w:r><w:t>Sabb</w:t></w:r><w:r><w:t>atical</w:t></w:r></w:p><w:p><w:r><w:t>leave</w:t></w:r></w:p>"))
}

fn sources(hits: &Value) -> Vec<&str> {
    hits.as_array().unwrap().iter().map(|hit| hit["source"].as_str().unwrap()).collect()
}

fn every_format_is_searched_and_sessions_keep_their_corpus(store: Store) {
    let project = library();
    let (mut service, mock) = serve(store, &project);
    let session = mock.session();
    for (query, expected) in [
        ("REFUNDING", &["returns.md", "shipping.html"][..]),
        ("cafe", &["faq/a.TXT", "faq/b.txt"]),
        ("warranties", &["terms.pdf"]),
        ("sabbatical", &["leave.docx"]),
        ("zebra", &[]),
    ] {
        let hits = session.call("ask", json!({ "query": query })).result();
        assert_eq!(sources(&hits), expected, "{query}");
        assert_eq!(session.call("search_docs", json!({ "query": query })).result(), hits);
        assert_eq!(service.run(&project, &["corpus", "search", "--json", query]).json(0)["results"], hits);
        assert_eq!(project.run(&["corpus", "search", "--json", query]).json(0)["results"], hits);
    }
    let consulted = session.call("consult", json!({ "question": "the warranty", "top_k": 1 })).result();
    assert_eq!(consulted, json!([{ "title": "terms.pdf", "content": "The warranty lasts two years." }]));

    project.write("rag_corpus/zoo.md", "A zebra.");
    service.deploy(&project);
    service.restart();
    let (mock, zebra) = (mock.via(&service), json!({ "query": "zebra" }));
    assert_eq!(session.via(&service).call("ask", &zebra).result(), json!([]));
    assert_eq!(sources(&mock.session().call("ask", &zebra).result()), ["zoo.md"]);

    service.api().at(&format!("/api/v1/corpora/{}", project.read(".corpus_id").trim())).delete().ok();
    mock.session().call("search_docs", &zebra).refusal(409, "corpus_deleted");
    assert!(mock.session().call("ask", &zebra).refusal(500, "handler_failed").contains("corpus has been deleted"));
}

#[test]
fn a_long_document_is_found_by_its_passage() {
    let sections: String = (0..200)
        .map(|number| format!("## Part {number}\n\n{}marker{number}.\n\n", "Some filler text. ".repeat(30)))
        .collect();
    let hits = library().with("rag_corpus/long.md", sections).run(&["corpus", "search", "--json", "marker137"]).json(0);
    let text = hits["results"][0]["text"].as_str().unwrap();
    assert!(
        sources(&hits["results"]) == ["long.md"]
            && text.starts_with("## Part")
            && text.contains("marker137.")
            && text.len() <= 1_200,
        "{hits}"
    );
}

#[test]
fn a_document_that_cannot_be_read_is_named() {
    for (name, content, cause) in [
        ("bad.pdf", "%PDF-1.4 junk".to_owned(), "cannot be read"),
        ("scan.pdf", pdf(""), "holds no text"),
        ("bad.docx", "junk".to_owned(), "cannot be read"),
    ] {
        let errors = library().with(&format!("rag_corpus/{name}"), content).errors();
        assert!(errors.contains(name) && errors.contains(cause), "{errors}");
    }
    let checked = library().with("rag_corpus/logo.png", "x").check();
    assert_eq!((&checked["documents"], &checked["diagnostics"][0]["file"]), (&json!(6), &json!("rag_corpus/logo.png")));
}
