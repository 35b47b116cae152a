"""The deterministic checks. Each is one class."""
