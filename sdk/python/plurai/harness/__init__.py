"""The process that `mockyard run` starts: it loads `simulate.py`, and serves the harness protocol."""
