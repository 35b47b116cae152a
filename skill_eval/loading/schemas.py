"""JSON Schemas of eval files, for editors, generated from the models that parse them.

They hold the usual spelling of each field. The loader also takes the others.
"""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from skill_eval.loading.config import ConfigFile
from skill_eval.loading.native.assertions import CriterionEntry, Grading
from skill_eval.loading.native.case import CaseEntry
from skill_eval.loading.native.variants import CaseVariantEntry, VariantEntry
from skill_eval.models.assertion import Assertion
from skill_eval.models.check_types import CHECKS
from skill_eval.models.document import Document, Node
from skill_eval.models.file_fields import SCALAR
from skill_eval.models.file_model import FileModel, InFile
from skill_eval.models.script import Script
from skill_eval.settings import FLAGS_ONLY

Schema = dict[str, Any]


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Schema:
        # An empty default says nothing, and an editor would offer it as the value.
        generated = super().default_schema(schema)
        if generated.get("default") in (None, "", [], {}):
            generated.pop("default", None)
        return generated

    def model_schema(self, schema: Any) -> Schema:
        generated, model = super().model_schema(schema), schema["cls"]
        if not issubclass(model, FileModel):
            return generated
        _apply_markers(model, generated)
        properties = generated["properties"]
        if issubclass(model, Assertion) and model.one_per:
            entry = properties[model.one_per]
            properties[model.one_per] = _documentation(entry) | _one_or_many(entry)
        if model.shorthand:
            short = properties[model.shorthand]
            takes_anything = short.keys() <= {"description", "examples", "default"}
            # A mapping is the long form, even where the field could hold one.
            return {"anyOf": [generated, short | {"not": {"type": "object"}} if takes_anything else short]}
        return generated


def _apply_markers(model: type[FileModel], schema: Schema) -> None:
    properties = schema["properties"]
    required = set(schema.pop("required", ()))
    for name, field in model.model_fields.items():
        key = field.alias or name
        if InFile.NEVER in field.metadata:
            del properties[key]
        if InFile.OR_FILE in field.metadata:
            properties[f"{key}_file"] = {
                "description": f"Read `{key}` from this file.",
                "type": "string",
            }
        if InFile.OPTIONAL in field.metadata:
            required.discard(key)
        if InFile.REQUIRED in field.metadata:
            required.add(key)
    properties |= {key: {} for key in model.ignored}
    if required:
        schema["required"] = sorted(required)


class _Definitions:
    """The schemas of some models, and of all that they use."""

    def __init__(self, *models: type[BaseModel]) -> None:
        inputs = [(model, "validation") for model in dict.fromkeys(models)]
        schemas, shared = models_json_schema(inputs, schema_generator=_Generator)  # type: ignore[arg-type]
        self._schemas = {model: schema for (model, _), schema in schemas.items()}
        self.all: dict[str, Schema] = shared["$defs"]
        for unused in (
            Node,
            Document,
            Script,
        ):  # pydantic defines them, though no field's schema refers to them.
            self.all.pop(unused.__name__, None)

    def refer_to(self, model: type[BaseModel]) -> Schema:
        return self._schemas[model]

    def fields_of(self, model: type[BaseModel]) -> dict[str, Schema]:
        schema = self.all[self._schemas[model]["$ref"].rpartition("/")[2]]
        long_form = schema["anyOf"][0] if "anyOf" in schema else schema
        properties: dict[str, Schema] = long_form["properties"]
        return properties

    def set_field(self, model: type[BaseModel], name: str, schema: Schema) -> None:
        """For a field whose value the model leaves unparsed."""
        fields = self.fields_of(model)
        fields[name] = _documentation(fields[name]) | schema


def case_schema() -> Schema:
    definitions = _Definitions(CaseEntry, CaseVariantEntry, CriterionEntry, Grading, *CHECKS.values())
    definitions.all["check"] = _check(definitions)
    check = {"$ref": "#/$defs/check"}
    criteria = _one_or_many({"anyOf": [SCALAR.json_schema, definitions.refer_to(CriterionEntry), check]})
    for model in (CaseEntry, CaseVariantEntry):
        definitions.set_field(model, "criteria", criteria)
        definitions.set_field(model, "checks", _one_or_many(check))
    definitions.set_field(Grading, "rubric", criteria)
    definitions.set_field(CaseEntry, "variants", _variants(definitions.refer_to(CaseVariantEntry)))

    definitions.all["case"] = definitions.all.pop(CaseEntry.__name__)
    definitions.all["case"]["anyOf"] = [{"required": ["prompt"]}, {"required": ["prompt_file"]}]
    case = {"$ref": "#/$defs/case"}
    cases = {"type": "array", "items": case}
    under_a_key = {"type": "object", "properties": {"cases": cases}, "required": ["cases"]}
    return _document("skill-eval case", {"anyOf": [case, cases, under_a_key]}, definitions)


def settings_schema() -> Schema:
    definitions = _Definitions(ConfigFile, VariantEntry)
    definitions.set_field(ConfigFile, "variants", _variants(definitions.refer_to(VariantEntry)))
    schema = definitions.all.pop(ConfigFile.__name__)
    options = {name: option for name, option in schema["properties"].items() if name not in FLAGS_ONLY}
    schema["properties"] = options | {name.replace("_", "-"): option for name, option in options.items()}
    return _document("eval-config.yaml", schema, definitions)


def _check(definitions: _Definitions) -> Schema:
    """`name: value`, with the check's options beside it, or the name alone."""
    properties: dict[str, Schema] = {}
    for kind in CHECKS.values():
        properties |= {option: {} for option in definitions.fields_of(kind)}
    properties |= {name: definitions.refer_to(kind) for name, kind in CHECKS.items()}
    alone = [
        name
        for name, kind in CHECKS.items()
        if not any(field.is_required() for field in kind.model_fields.values())
    ]
    named = [{"required": [name]} for name in CHECKS]
    entry = {"type": "object", "properties": properties, "additionalProperties": False, "anyOf": named}
    return {"anyOf": [{"enum": alone}, entry]}


def _variants(variant: Schema) -> Schema:
    entry = {"anyOf": [{"type": ["string", "null"]}, variant]}
    by_name = {"type": "object", "additionalProperties": entry}
    return {
        "anyOf": [{"type": "array", "items": {"anyOf": [entry, by_name | {"maxProperties": 1}]}}, by_name]
    }


def _documentation(schema: Schema) -> Schema:
    return {key: value for key, value in schema.items() if key in ("description", "examples")}


def _one_or_many(entry: Schema) -> Schema:
    return {"anyOf": [{"type": "array", "items": entry}, entry]}


def _document(title: str, schema: Schema, definitions: _Definitions) -> Schema:
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema, "title": title, "$defs": definitions.all}
