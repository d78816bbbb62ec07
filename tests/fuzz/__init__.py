"""Seeded mutation fuzzing of all that the binary parses. No input may cause a panic, a signal, a hang or a 5xx.

    MOCKYARD_BIN=target/debug/mockyard pytest tests/fuzz
    MOCKYARD_FUZZ_ROUNDS=100 MOCKYARD_FUZZ_SEED=7 MOCKYARD_BIN=target/debug/mockyard pytest tests/fuzz

Each test first shows that its sample is accepted. A failure names a folder that holds the input.
"""
