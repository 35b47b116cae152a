"""Agent CLIs, each behind the protocol in `base.py`."""
