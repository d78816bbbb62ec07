"""Presidio and the spaCy model.

Presidio's `AnalyzerEngine` downloads a model that it lacks, and its email recognizer fetches the public suffix list.
Neither is used: the model is loaded from its installed package, and the other recognizers are called directly.
"""

import functools
import importlib
import importlib.util
import re
from collections.abc import Iterable, Iterator
from typing import Any

MODELS = ("en_core_web_lg", "en_core_web_md", "en_core_web_sm", "en_core_web_trf")
# Far below spaCy's limit of a million characters, as its memory grows with the size of a batch.
CHUNK = 4000
OVERLAP = 100


class MissingDependencyError(RuntimeError):
    """Presidio, spaCy or an English model is not installed."""


class Language:
    def __init__(self) -> None:
        for module, name in (("presidio_analyzer", "Presidio"), ("spacy", "spaCy"), ("yaml", "PyYAML")):
            if importlib.util.find_spec(module) is None:
                raise MissingDependencyError(f"{name} is not installed; it comes with the SDK's `anonymize` extra")
        model = next((name for name in MODELS if importlib.util.find_spec(name)), None)
        if model is None:
            raise MissingDependencyError(
                "no English model for spaCy is installed; run `python -m spacy download en_core_web_sm`"
            )
        try:
            import spacy
            from presidio_analyzer import predefined_recognizers as recognizers
        except ImportError as error:
            raise MissingDependencyError(f"Presidio or spaCy cannot load: {' '.join(str(error).split())}") from error

        # In these models the entity recognizer has its own embedding layer, unless it shares a transformer.
        self._nlp = spacy.load(
            model, exclude=["tok2vec", "tagger", "parser", "senter", "attribute_ruler"], disable=["lemmatizer"]
        )
        self.stop_words = frozenset(self._nlp.Defaults.stop_words)
        lemmatizer: Any = self._nlp.get_pipe("lemmatizer")
        index = lemmatizer.lookups.get_table("lemma_index", {})
        self._dictionary = frozenset(word for kind in ("noun", "verb", "adj", "adv") for word in index.get(kind, ()))
        self._card = recognizers.CreditCardRecognizer()
        self._recognizers: dict[str, Any] = {
            "IBAN_CODE": recognizers.IbanRecognizer(),
            "IP_ADDRESS": recognizers.IpRecognizer(),
            "PHONE_NUMBER": recognizers.PhoneRecognizer(),
        }

    def people(self, texts: Iterable[str]) -> set[str]:
        chunks = sorted({chunk for text in texts for chunk in _chunks(text)}, key=lambda chunk: (len(chunk), chunk))
        documents = self._nlp.pipe(chunks, batch_size=32)
        return {entity.text for document in documents for entity in document.ents if entity.label_ == "PERSON"}

    def find(self, entity: str, text: str) -> list[str]:
        """The parts of `text` that Presidio takes for one of its entities."""
        results = self._recognizers[entity].analyze(text, [entity], nlp_artifacts=None)
        return [text[result.start : result.end] for result in results]

    def is_english(self, word: str) -> bool:
        """Whether the model's dictionary has the word, which is in lower case, or its stem."""
        stems = {word.removesuffix(ending) for ending in ("s", "es", "d", "ed", "ing")}
        return not self._dictionary.isdisjoint({word, *stems})

    def is_card(self, digits: str) -> bool:
        return bool(self._card.validate_result(digits))


@functools.cache
def load() -> Language:
    return Language()


def _chunks(text: str) -> Iterator[str]:
    """Paragraphs, so that an edit to one does not change what is found in another. Long ones overlap where cut."""
    for paragraph in re.split(r"\n\s*\n", text):
        words = " ".join(paragraph.split())
        if words == words.lower():
            continue
        start = 0
        while len(words) - start > CHUNK:
            end = max(words.rfind(" ", start + CHUNK // 2, start + CHUNK), start + CHUNK // 2)
            yield words[start:end]
            start = max(words.find(" ", end - OVERLAP, end), end - OVERLAP)
        yield words[start:]
