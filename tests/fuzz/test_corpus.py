"""Each kind of document in a corpus, from its reader to a search."""

import json
from pathlib import Path
from random import Random

import pytest

from .documents import PDF, WORD_BODY, damage_docx, damage_markup, damage_pdf, damage_text, docx, pdf
from .support import SAMPLES, fuzz, mockyard

SEARCH = "corpus search --local refunds"
TEXTS = SAMPLES / "documents"
DOCUMENTS = {
    "terms.md": ((TEXTS / "terms.md").read_bytes(), damage_text),
    "terms.rst": ((TEXTS / "terms.rst").read_bytes(), damage_text),
    "terms.txt": ((TEXTS / "terms.txt").read_bytes(), damage_text),
    "terms.html": ((TEXTS / "terms.html").read_bytes(), damage_markup),
    "terms.docx": (docx(WORD_BODY), damage_docx),
    "terms.pdf": (pdf(PDF), damage_pdf),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_damaged_document_is_read_or_refused_by_name(tmp_path: Path, name: str) -> None:
    content, damaged = DOCUMENTS[name]
    sample, path = tmp_path / "sample", f"plurai_sim/rag_corpus/{name}"
    (sample / path).parent.mkdir(parents=True)
    (sample / path).write_bytes(content)
    (sample / "plurai_sim/plurai.config.yaml").write_text("project: pets\n")
    outcome = mockyard(f"{SEARCH} --json", sample)
    assert outcome.code == 0, outcome.output
    hit = json.loads(outcome.output[outcome.output.index("{") :])["results"][0]
    assert hit["source"] == name
    assert "refunded" in hit["text"]

    def damage(rng: Random, folder: Path) -> str:
        (folder / path).write_bytes(damaged(rng, content))
        return SEARCH + rng.choice(["", " --json"])

    fuzz(name, sample, tmp_path, damage, culprit=name)
