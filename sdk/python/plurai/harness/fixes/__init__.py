"""Explaining why a harness cannot run, and proposing the smallest edit to it that helps."""

from plurai.harness.fixes.failed_import import Blocked, for_failed_import
from plurai.harness.fixes.missed_tools import for_missed_tools

__all__ = ["Blocked", "for_failed_import", "for_missed_tools"]
