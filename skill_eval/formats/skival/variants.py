"""An eval's variants, listed or multiplied out of a matrix, each laid over what it inherits."""

import itertools
import math
import re
from dataclasses import replace
from pathlib import Path

from skill_eval.formats.skival.commands import Place
from skill_eval.formats.skival.runners import read_runner
from skill_eval.loading.reading import Fields, Node, existing, fixture, read, read_text
from skill_eval.models.suite import Variant
from skill_eval.settings import Settings

SHARED_KEYS = ("prompt", "prompt_file", "vars", "model", "runner", "runner_config", "retry")
_OWN_KEYS = ("dir", "skill", "skills", "env", "config_dir")
_RIVALS = (("prompt", "prompt_file"), ("skill", "skills"))
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}", re.ASCII)
_MOST_VARIANTS = 256


def merged(weakest: Node, *stronger: Node) -> Node:
    """Later layers win. Mappings merge at any depth, but for `retry`, which is inherited whole."""
    result = weakest
    for layer in stronger:
        if isinstance(result.value, dict) and isinstance(layer.value, dict) and layer.key != "retry":
            own = {key: node for key, node in layer.value.items() if not node.is_null}
            fields = {key: merged(result.value.get(key, node), node) for key, node in own.items()}
            replaced = _RIVALS[0] if own.keys() & _RIVALS[0] else ()
            kept = {key: node for key, node in result.value.items() if key not in replaced}
            result = replace(layer, value=kept | fields)
        else:
            result = layer
    return result


def read_variants(
    fields: Fields, inherited: Node, place: Place, flags: Settings
) -> tuple[tuple[Variant, ...], list[Path]]:
    """The variants in order, and the skill and prompt files that they were made from."""
    _refuse_rivals(fields, ("variants", "matrix"), *_RIVALS)
    shared = replace(
        inherited, value={key: inherited.mapping[key] for key in SHARED_KEYS if key in inherited.mapping}
    )
    declared = _listed(fields) or _multiplied(fields.section("matrix"))
    if not declared:
        fields.log.error(fields.node, 'the eval has no variants. Add "variants" or a "matrix".')
    variants: dict[str, Variant] = {}
    inputs: list[Path] = []
    for name, layers in declared:
        if name in variants:
            fields.log.error(layers[-1], f'two variants are named "{name}". Rename one.')
        skills = _skill_files(layers, fields, place.suite_dir)
        own = Fields(merged(shared, *layers), fields.log)
        variants[name] = _variant(name, own, skills, place, flags)
        inputs += [*skills, *filter(None, [own.get("prompt_file", existing("file"))])]
    return tuple(variants.values()), inputs


def _refuse_rivals(fields: Fields, *pairs: tuple[str, str]) -> None:
    given = fields.node.mapping
    for one, other in pairs:
        if all(key in given and given[key].entries for key in (one, other)):
            fields.log.error(given[other], f'"{one}" and "{other}" are both given. Keep one.')


def _named(node: Node, key: str, within: Fields) -> tuple[str, Node]:
    """A variant or a value of a matrix, once its keys are checked."""
    fields = Fields(node, within.log)
    name = fields.need(key, read.words, "")
    _refuse_rivals(fields, *_RIVALS)
    fields.skip(*SHARED_KEYS, *_OWN_KEYS)
    fields.finish("error")
    return name, node


def _listed(fields: Fields) -> list[tuple[str, list[Node]]]:
    named = (_named(node, "name", fields) for node in fields.entries("variants"))
    return [(name, [node]) for name, node in named]


def _multiplied(matrix: Fields) -> list[tuple[str, list[Node]]]:
    dimensions = [_values(Fields(node, matrix.log)) for node in matrix.entries("dimensions")]
    matrix.finish("error")
    if (count := math.prod(map(len, dimensions))) > _MOST_VARIANTS:
        matrix.log.error(
            matrix.node, f"the matrix makes {count:,} variants. Cut it to {_MOST_VARIANTS} or fewer."
        )
        dimensions = [values[:1] for values in dimensions]
    cells = itertools.product(*dimensions) if dimensions else ()
    return [("_".join(label for label, _ in cell), [node for _, node in cell]) for cell in cells]


def _values(dimension: Fields) -> list[tuple[str, Node]]:
    dimension.skip("name")
    values = [_named(node, "label", dimension) for node in dimension.entries("values")]
    if not values:
        dimension.log.error(dimension.node, 'the dimension has no values. List some under "values".')
    dimension.finish("error")
    return values


def _skill_files(layers: list[Node], within: Fields, suite_dir: Path) -> list[Path]:
    """Across a matrix the last `skill` wins, and `skills` add up."""
    path = existing("file", suite_dir)
    single = Fields(merged(*layers), within.log).get("skill", path)
    lists = (Fields(layer, within.log).get("skills", read.each(path), ()) for layer in layers)
    return [*filter(None, [single]), *itertools.chain(*lists)]


def _variant(name: str, fields: Fields, skills: list[Path], place: Place, flags: Settings) -> Variant:
    texts = []
    for path in skills:
        with fields.log.catching():
            texts.append(read_text(path))
    _check_retry(fields.section("retry"))
    variant = Variant(
        name=name,
        prompt=_prompt(name, fields),
        model=fields.get("model", read.words),
        system_prompt="\n\n".join(texts) or None,
        fixture=fields.get("dir", lambda node: fixture(node, place.suite_dir)),
        agent_env=fields.get("env", read.env, {}),
        config_dir=fields.get("config_dir", existing("folder", place.suite_dir)),
    )
    place = replace(place, folder=variant.fixture or place.folder)
    return variant.model_copy(update=read_runner(fields, place, flags))


def _prompt(name: str, fields: Fields) -> str:
    variables = fields.get("vars", read.named(read.text), {})
    if "prompt_file" in fields:
        return fields.get("prompt_file", lambda node: _rendered(node, variables), "")
    if "prompt" not in fields:
        fields.log.error(fields.node, f'variant "{name}" has no prompt. Give it, or the eval, a "prompt".')
    return fields.get("prompt", read.prompt, "")


def _rendered(node: Node, variables: dict[str, str]) -> str:
    text = read_text(existing("file")(node)).strip()
    if not text:
        raise node.error(f"{read.words(node)} is empty. Write the prompt in it.")
    if not variables:
        return text
    if unset := [name for name in _PLACEHOLDER.findall(text) if name not in variables]:
        raise node.error(f'{read.words(node)} uses {{{{{unset[0]}}}}}, which has no value. Add it to "vars".')
    return _PLACEHOLDER.sub(lambda found: variables[found[1]], text)


def _check_retry(retry: Fields) -> None:
    """Faults are retried anyway, by `--max-retries`. Keeping the best of several answers has no counterpart."""
    attempts = retry.get("max_attempts", read.integer(1), 1)
    if retry.get("on", read.choice("transient", "all")) == "all" and attempts > 1:
        mend = 'Write "on: transient", and raise "samples" to see pass@k.'
        retry.log.error(
            retry.node, f'"on: all" keeps the best of several attempts, which is not supported. {mend}'
        )
    retry.skip("backoff", "delay")
    retry.finish("error")
