"""Replaces personal data with keyed pseudonyms, on this machine and without the network."""

from .language import MissingDependencyError
from .scrub import Scrubbed, ScrubbedFile, anonymize

__all__ = ["MissingDependencyError", "Scrubbed", "ScrubbedFile", "anonymize"]
