"""Real replicas and stores on loopback, and what happens when they fail."""
