"""The `scale-*` sections: one replica on PostgreSQL and Redis, with many sessions, for long, and under a flood."""
