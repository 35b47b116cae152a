"""The right repairs, for `skill-eval prove`. Usage: repair.py [DEFECT...], by default all of them."""

import sys
from pathlib import Path

REPAIRS = {
    "title": ("api/login.md", "status:", "title: Add a login endpoint\nstatus:"),
    "status": ("api/rate-limit.md", "finished", "done"),
    "duplicate": ("web/dark-mode.md", "T-4", "T-9"),
    "cycle": ("web/cart.md", ", T-6", ""),
    "dangling": ("web/search.md", ", T-42", ""),
}

for defect in sys.argv[1:] or REPAIRS:
    name, old, new = REPAIRS[defect]
    path = Path("tasks", name)
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
