"""Test Agent Skills against the real agent CLI."""

__version__ = "1.0.0"
