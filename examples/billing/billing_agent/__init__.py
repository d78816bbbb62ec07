"""A support agent for a subscription product."""
