"""Giving an agent its turns: what `invoke_agent` calls."""
