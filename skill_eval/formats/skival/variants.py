"""An eval's variants, listed or multiplied out of a matrix, each merged over what it inherits."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from skill_eval.formats.skival.paths import EvalPaths
from skill_eval.formats.skival.runners import read_runner
from skill_eval.loading.documents.text import read_text
from skill_eval.loading.fixtures import find_fixture
from skill_eval.models.case import Variant
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.file_fields import (
    Choice,
    ExistingFile,
    ExistingFolder,
    Many,
    PositiveCount,
    Text,
    Unparsed,
    Variables,
    Words,
    find_path,
    prompt_text,
)
from skill_eval.models.file_model import FileModel, InFile
from skill_eval.models.located import InvalidError, from_base
from skill_eval.models.spelling import canonical
from skill_eval.settings import Settings

INHERITED_KEYS = ("prompt", "prompt_file", "vars", "model", "runner", "runner_config", "retry")
"""What a variant inherits from its eval."""
_PROMPT_KEYS = ("prompt", "prompt_file")
_EXCLUSIVE_KEYS = (_PROMPT_KEYS, ("skill", "skills"))
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}", re.ASCII)
_MAX_VARIANTS = 256

Fixture = Annotated[Path, from_base(find_fixture)]


class ListedVariant(FileModel):
    """What is read from an entry of `variants` before it is merged. `VariantOptions` has the rest."""

    unknown_keys = "error"
    ignored = (*INHERITED_KEYS, "dir", "skill", "env", "config_dir")

    name: Annotated[Words, InFile.REQUIRED] = ""
    skills: Many[ExistingFile] = ()
    """Across a matrix these add up, while the last `skill` wins."""


class MatrixValue(ListedVariant):
    name: Annotated[Words, InFile.REQUIRED] = Field("", alias="label")


class MatrixDimension(FileModel):
    unknown_keys = "error"
    ignored = ("name",)

    values: Many[Unparsed] = ()


class Matrix(FileModel):
    unknown_keys = "error"

    dimensions: Many[Unparsed] = ()


class Retry(FileModel):
    """Only validated: `--max-retries` decides how often a fault is retried."""

    unknown_keys = "error"
    ignored = ("backoff", "delay")

    max_attempts: PositiveCount = 1
    on: Choice[Literal["transient", "all"]] = "transient"

    @model_validator(mode="after")
    def _refuse_best_of_several(self) -> Self:
        if self.on == "all" and self.max_attempts > 1:
            raise InvalidError(
                '"on: all" keeps the best of several attempts, which is not supported. '
                'Write "on: transient", and raise "samples" to see pass@k.'
            )
        return self


class VariantOptions(FileModel):
    """Parsed from a variant merged over its eval. Each layer's keys have been checked by then."""

    unknown_keys = "ignore"

    prompt: Unparsed | None = None
    prompt_file: Unparsed | None = None
    """Unlike other paths, it starts from the file that names it."""
    vars: dict[str, Text] = {}
    model: Words | None = None
    skill: ExistingFile | None = None
    dir: Fixture | None = None
    env: Variables = {}
    config_dir: ExistingFolder | None = None
    retry: Retry | None = None


@dataclass(frozen=True)
class _Layer:
    """An entry of `variants`, or one value of a dimension. A variant has one from each dimension."""

    node: Node
    name: str
    skills: tuple[Path, ...]


def merge_layers(weakest: Node, *stronger: Node) -> Node:
    """Later layers win. Mappings merge at any depth, except `retry`, which is inherited whole."""
    merged = weakest
    for layer in stronger:
        merged = _merge(merged, layer)
    return merged


def _merge(weak: Node, strong: Node, is_data: bool = False) -> Node:
    """`is_data` says that the keys are the author's own names, which must match exactly."""
    name = canonical(strong.key)
    if not (isinstance(weak.value, dict) and isinstance(strong.value, dict)) or name == "retry":
        return strong
    is_data = is_data or name in ("env", "vars", "mcp_config")
    given = {key: node for key, node in strong.value.items() if not node.is_null}
    # Two layers may spell one field in two ways.
    spellings = {} if is_data else {canonical(key): key for key in given}
    inherited = {spellings.get(canonical(key), key): node for key, node in weak.value.items()}
    if spellings.keys() & _PROMPT_KEYS:
        # Either way to give a prompt replaces the other.
        inherited = {key: node for key, node in inherited.items() if canonical(key) not in _PROMPT_KEYS}
    merged = {key: _merge(inherited.get(key, node), node, is_data) for key, node in given.items()}
    return replace(strong, value=inherited | merged)


class VariantReader:
    """Reads the variants of the eval at `node`."""

    def __init__(
        self, node: Node, with_defaults: Node, paths: EvalPaths, flags: Settings, log: Diagnostics
    ) -> None:
        self.node = node
        inherited = {
            key: value for key, value in with_defaults.mapping.items() if canonical(key) in INHERITED_KEYS
        }
        self.inherited = with_defaults.with_fields(**inherited)
        self.paths = paths
        self.flags = flags
        self.log = log
        self.input_files: list[Path] = []
        """Once read, the skill and prompt files that the variants were made from."""

    def read(self, listed: Sequence[Node], matrix: Node | None) -> tuple[Variant, ...]:
        self._refuse_both(self.node, ("variants", "matrix"), *_EXCLUSIVE_KEYS)
        declared: list[tuple[_Layer, ...]] = [(self._read_layer(node, ListedVariant),) for node in listed]
        if matrix and not declared:
            declared = self._multiply(matrix)
        if not declared:
            self.log.error(self.node, 'the eval has no variants. Add "variants" or a "matrix".')
        variants: dict[str, Variant] = {}
        for layers in declared:
            name = "_".join(layer.name for layer in layers)
            if name in variants:
                self.log.error(layers[-1].node, f'two variants are named "{name}". Rename one.')
            variants[name] = self._read_variant(name, layers)
        return tuple(variants.values())

    def _refuse_both(self, node: Node, *pairs: tuple[str, str]) -> None:
        for one, other in pairs:
            first, second = node.get(one), node.get(other)
            if first and second and first.entries and second.entries:
                self.log.error(second, f'"{one}" and "{other}" are both given. Keep one.')

    def _read_layer(self, node: Node, model: type[ListedVariant]) -> _Layer:
        entry = model.parse(node, self.log, base=self.paths.suite_dir) or model()
        self._refuse_both(node, *_EXCLUSIVE_KEYS)
        return _Layer(node, entry.name, entry.skills)

    def _multiply(self, node: Node) -> list[tuple[_Layer, ...]]:
        """Every combination of values, with the last dimension changing fastest."""
        matrix = Matrix.parse(node, self.log)
        if not (matrix and matrix.dimensions):
            return []
        dimensions = [self._read_dimension(dimension) for dimension in matrix.dimensions]
        count = math.prod(map(len, dimensions))
        if count > _MAX_VARIANTS:
            self.log.error(node, f"the matrix makes {count:,} variants. Cut it to {_MAX_VARIANTS} or fewer.")
            dimensions = [values[:1] for values in dimensions]
        return list(itertools.product(*dimensions))

    def _read_dimension(self, node: Node) -> list[_Layer]:
        dimension = MatrixDimension.parse(node, self.log) or MatrixDimension()
        if not dimension.values:
            self.log.error(node, 'the dimension has no values. List some under "values".')
        return [self._read_layer(value, MatrixValue) for value in dimension.values]

    def _read_variant(self, name: str, layers: Sequence[_Layer]) -> Variant:
        node = merge_layers(self.inherited, *(layer.node for layer in layers))
        options = VariantOptions.parse(node, self.log, base=self.paths.suite_dir) or VariantOptions()
        if not (options.prompt or options.prompt_file):
            self.log.error(node, f'variant "{name}" has no prompt. Give it, or the eval, a "prompt".')
        system_prompt = self._read_skills(options, layers)
        prompt = ""
        with self.log.catching():
            prompt = self._read_prompt(options)
        conditions = {
            "model": options.model,
            "system_prompt": system_prompt,
            "fixture": options.dir,
            "agent_env": options.env,
            "config_dir": options.config_dir,
        }
        paths = replace(self.paths, folder=options.dir or self.paths.folder)
        return Variant(
            name=name, prompt=prompt, **conditions | read_runner(node, paths, self.flags, self.log)
        )

    def _read_skills(self, options: VariantOptions, layers: Sequence[_Layer]) -> str | None:
        """skival installs no skill. It adds the files' text to the system prompt."""
        files = [options.skill] if options.skill else []
        for layer in layers:
            files += layer.skills
        self.input_files += files
        texts = []
        for path in files:
            with self.log.catching():
                texts.append(read_text(path))
        return "\n\n".join(texts) or None

    def _read_prompt(self, options: VariantOptions) -> str:
        node = options.prompt_file
        if node is None:
            return prompt_text(options.prompt) if options.prompt else ""
        path = find_path(node, "file")
        self.input_files.append(path)
        text = read_text(path).strip()
        if not text:
            raise node.error(f"{node.words} is empty. Write the prompt in it.")
        if not options.vars:
            return text
        for name in _PLACEHOLDER.findall(text):
            if name not in options.vars:
                raise node.error(f'{node.words} uses {{{{{name}}}}}, which has no value. Add it to "vars".')
        return _PLACEHOLDER.sub(lambda match: options.vars[match[1]], text)
