"""Routing an agent's tools by their modes, and proving that none is missed."""
