import re
import tomllib

import pytest

from tests.support import ROOT

TEXT = (ROOT / "docs/architecture.md").read_text("utf-8")
SOURCE = ROOT / "skill_eval"


@pytest.mark.parametrize(("name", "file"), re.findall(r"`(\w+)` in `([\w/]+\.py)`", TEXT))
def test_each_name_is_defined_where_the_page_says(name, file):
    assert re.search(rf"(?m)^(def |class )?{name}\b", (SOURCE / file).read_text("utf-8"))


def test_the_packages_are_listed_in_the_order_of_their_layers():
    table = TEXT.partition("## The packages")[2].partition("\n## ")[0]
    listed = re.findall(r"`(\w+)/`", "".join(row.split("|")[1] for row in table.splitlines() if "|" in row))
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"][
        "contracts"
    ]
    layers = re.findall(r"\w+", " ".join(contracts[0]["layers"]))
    assert listed == [name for name in layers if (SOURCE / name).is_dir()]
