"""Prints which team is on call: who.py ROTA_FILE YYYY-MM-DD"""

import sys
from datetime import date
from pathlib import Path

import yaml

rota = yaml.safe_load(Path(sys.argv[1]).read_text(encoding="utf-8"))
day = date.fromisoformat(sys.argv[2])
if day < rota["start"]:
    print(f"Nobody is on call on {day}: the rota starts on {rota['start']}.")
else:
    week = (day - rota["start"]).days // 7
    team = rota["swaps"].get(day) or rota["teams"][week % len(rota["teams"])]
    print(f"On {day}, {team} is on call.")
