"""The Python side of Mockyard."""
