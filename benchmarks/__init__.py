"""The asv suite. docs/regressions.md says how to run it."""
