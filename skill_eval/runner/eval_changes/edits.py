"""What differs between two versions of a case, and whether that makes it easier to pass."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from skill_eval.english import join_names
from skill_eval.models.eval_changes import Action, Effect, EvalChange, Part
from skill_eval.models.gate import Stricter
from skill_eval.runner.eval_changes.outline import AssertionOutline, CaseOutline, Value
from skill_eval.settings import Settings

Item = TypeVar("Item")

_STRICTER: dict[str, Stricter] = {
    **dict.fromkeys(("pass_threshold", "min_pass_share", "min_lift", "required"), "higher"),
    **dict.fromkeys(("skill installed", "baseline", "siblings", "fail_on_weakened_evals"), "higher"),
    **dict.fromkeys(("timeout", "max_turns", "max_budget_usd", "skip_invalid", "dry_run"), "lower"),
}
_STRICTER_WHEN_SET = ("expect_skill", "base_ref")
_USUAL_TRIALS = 4
"""What a comparison gets when no number is given."""
_MOST_FILES = 3


def pair_up(
    old: Sequence[Item], new: Sequence[Item], keys: Sequence[Callable[[Item], Hashable]]
) -> tuple[list[tuple[Item, Item]], list[Item], list[Item]]:
    """The pairs, by the first key that two items share, and what is left of each side. None matches nothing."""
    pairs = []
    for key in keys:
        waiting: dict[Hashable, list[Item]] = {}
        for item in new:
            waiting.setdefault(key(item), []).append(item)
        waiting.pop(None, None)
        unpaired, taken = [], set()
        for item in old:
            if partners := waiting.get(key(item)):
                pairs.append((item, partners[0]))
                taken.add(id(partners.pop(0)))
            else:
                unpaired.append(item)
        old, new = unpaired, [item for item in new if id(item) not in taken]
    return pairs, list(old), list(new)


def compare_fields(old: CaseOutline, new: CaseOutline) -> Iterator[EvalChange]:
    for name, before, after in _differences(old.fields, new.fields):
        yield _edit("case", name, name, before, after)


def compare_settings(old: CaseOutline, new: CaseOutline) -> Iterator[EvalChange]:
    for name, before, after in _differences(old.settings, new.settings):
        is_rule = name not in Settings.model_fields
        yield _edit("setting", name, name if is_rule else name.replace("_", "-"), before, after)


def compare_assertions(old: CaseOutline, new: CaseOutline) -> Iterator[EvalChange]:
    """A variant's assertions often repeat the case's own, and the same change to both is listed once."""
    listed = set()
    for variant in dict.fromkeys(each.variant for each in (*old.assertions, *new.assertions)):
        before, after = ([each for each in case.assertions if each.variant == variant] for case in (old, new))
        for change in _compare_lists(before, after):
            if variant is None:
                listed.add(change)
                yield change
            elif change not in listed:
                detail = ", ".join(filter(None, [change.detail, f"under {variant}"]))
                yield change.model_copy(update={"detail": detail})


def _compare_lists(old: Sequence[AssertionOutline], new: Sequence[AssertionOutline]) -> Iterator[EvalChange]:
    # Ids are mostly numbered by position, so they count last.
    keys: list[Callable[[AssertionOutline], Hashable]] = [
        lambda each: (each.definition.key, each.weight, each.compared),
        lambda each: each.definition.key,
        lambda each: (each.type, each.label),
        lambda each: (each.type, each.id),
    ]
    pairs, removed, added = pair_up(old, new, keys)
    for each in removed:
        yield _assertion_change(each, "removed", "weaker" if each.weight else "none")
    for before, after in pairs:
        yield from _compare_assertion(before, after)
    for each in added:
        yield _assertion_change(each, "added", "none")


def _compare_assertion(old: AssertionOutline, new: AssertionOutline) -> Iterator[EvalChange]:
    if_counted: Effect = "unknown" if old.weight else "none"
    if _differ(old.definition, new.definition):
        options = [
            name for name, value in old.definition.data.items() if new.definition.data.get(name) != value
        ]
        detail = (
            f'now "{new.label}"' if new.label != old.label else _name_files(old.definition, new.definition)
        )
        yield _assertion_change(old, "edited", if_counted, detail or f"its {join_names(options)}")
    if old.weight != new.weight:
        # More weight for one assertion is less for the others.
        effect: Effect = "weaker" if new.weight < old.weight else if_counted
        yield _assertion_change(old, "edited", effect, f"weight {old.weight:g} → {new.weight:g}")
    if old.compared != new.compared:
        detail = "now compared" if new.compared else "no longer compared"
        yield _assertion_change(old, "edited", "unknown", detail)


def _assertion_change(
    assertion: AssertionOutline, action: Action, effect: Effect, detail: str = ""
) -> EvalChange:
    return EvalChange(part="assertion", action=action, effect=effect, what=assertion.label, detail=detail)


def _differences(old: Mapping[str, Value], new: Mapping[str, Value]) -> Iterator[tuple[str, Value, Value]]:
    for name in {**old, **new}:
        before, after = old.get(name, Value()), new.get(name, Value())
        rule = name.partition(".")[0]
        is_option_of_changed_rule = rule != name and not (rule in old and rule in new)
        if _differ(before, after) and not is_option_of_changed_rule:
            yield name, before, after


def _differ(old: Value, new: Value) -> bool:
    return old != new or bool(_lost(old.read, new.read))


def _lost(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """The files that were edited or deleted. One that only moved is not among them."""
    contents = set(new.values())
    return [name for name, was in old.items() if (new[name] != was if name in new else was not in contents)]


def _name_files(old: Value, new: Value) -> str:
    names = [*_lost(old.files, new.files), *_lost(new.files, old.files), *_lost(old.read, new.read)]
    return join_names(dict.fromkeys(names), _MOST_FILES)


def _edit(part: Part, name: str, spelled: str, old: Value, new: Value) -> EvalChange:
    return EvalChange(
        part=part,
        action="edited",
        effect=effect_of(name, old.data, new.data, old.stricter or new.stricter),
        what=spelled,
        before=_show(old.data),
        after=_show(new.data),
        detail=_name_files(old, new),
    )


def effect_of(name: str, old: Any, new: Any, stricter: Stricter | None = None) -> Effect:
    """Of another value for a setting or a case's field. A gate rule says itself which way is `stricter`."""
    stricter = stricter or _STRICTER.get(name)
    if old == new and not isinstance(old, list):  # Lists of scripts are equal where only a file was edited.
        return "none"
    if name == "activation":
        return "weaker" if new == "forced" else "none"
    if name == "shard":
        return "weaker" if new else "none"
    if name in _STRICTER_WHEN_SET and None in (old, new):
        return "weaker" if new is None else "none"
    if name == "trials" and "auto" not in (old, new):
        if old and new:
            return "weaker" if new < old else "none"
        return "none" if (new or 1) >= (old or _USUAL_TRIALS) else "unknown"
    if stricter is None:
        return "unknown"
    return "weaker" if _strictness(new, stricter) < _strictness(old, stricter) else "none"


def _strictness(limit: float | None, stricter: Stricter) -> float:
    if limit is None:
        return -math.inf
    return limit if stricter == "higher" else -limit


def _show(data: Any) -> str | None:
    """None for what is more than a word, a number or a list of words."""
    if data is None or data == []:
        return "not set"
    if isinstance(data, bool):
        return str(data).lower()
    if isinstance(data, int | float):
        return f"{data:g}"
    if isinstance(data, list) and all(isinstance(entry, str) for entry in data):
        return ", ".join(data)
    return data if isinstance(data, str) else None
