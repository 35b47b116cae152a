"""Adapters for other tools' suites. Each owns its dialect, its checks and its gate rules."""
