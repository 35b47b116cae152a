"""A model that is made of sections, and can still be read and built as flat as an eval file is written."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import SerializerFunctionWrapHandler, model_serializer, model_validator

from skill_eval.models.base import FrozenModel


class SectionedModel(FrozenModel):
    """`case.timeout`, `Case(timeout=30)` and `model_copy` all reach `case.policy.timeout`."""

    sections: ClassVar[Mapping[str, type[FrozenModel]]] = {}
    """The fields whose own fields are forwarded."""

    # Hidden from type checkers, which would otherwise accept any name.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            section = _sections_by_field(type(self)).get(name)
            if section is None:
                return super().__getattr__(name)
            return getattr(getattr(self, section), name)

        @classmethod
        def model_construct(cls, _fields_set: set[str] | None = None, **values: Any) -> Self:
            own, forwarded = cls._sort_fields(values)
            fields = {name: value for section in forwarded.values() for name, value in section.items()}
            return super().model_construct(_fields_set, **own).model_copy(update=fields)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_sections_by_field(type(self))]

    def flat_fields(self) -> dict[str, Any]:
        """Every field by name, with those of each section in its place."""
        fields: dict[str, Any] = {}
        for name, value in self:
            fields |= dict(value) if name in self.sections else {name: value}
        return fields

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        own, forwarded = self._sort_fields(update or {})
        for section, fields in forwarded.items():
            own[section] = own.get(section, getattr(self, section)).model_copy(update=fields)
        return super().model_copy(update=own, deep=deep)

    def model_dump(self, **options: Any) -> dict[str, Any]:
        return super().model_dump(**self._nest_filters(options))

    def model_dump_json(self, **options: Any) -> str:
        return super().model_dump_json(**self._nest_filters(options))

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """Flat, and without the many fields that are at their defaults."""
        stated = self.model_dump(exclude_defaults=True)
        return ((name, getattr(self, name)) for name in stated)

    def _nest_filters(self, options: dict[str, Any]) -> dict[str, Any]:
        """`include` and `exclude` may name the fields of a section as they are dumped."""
        for name in ("include", "exclude"):
            if given := options.get(name):
                own, forwarded = self._sort_fields(
                    given if isinstance(given, Mapping) else dict.fromkeys(given, True)
                )
                options[name] = own | forwarded
        return options

    @model_validator(mode="before")
    @classmethod
    def _nest(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        own, forwarded = cls._sort_fields(given)
        for section, fields in forwarded.items():
            own[section] = dict(own.get(section, {})) | fields
        return own

    @model_serializer(mode="wrap")
    def _flatten(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields: dict[str, Any] = dump(self)
        for section in self.sections:
            fields |= fields.pop(section, {})
        return fields

    @classmethod
    def _sort_fields(cls, fields: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
        """The model's own fields, and the others by their section."""
        own: dict[str, Any] = {}
        forwarded: dict[str, dict[str, Any]] = {}
        for name, value in fields.items():
            if section := _sections_by_field(cls).get(name):
                forwarded.setdefault(section, {})[name] = value
            else:
                own[name] = value
        return own, forwarded


@cache
def _sections_by_field(model: type[SectionedModel]) -> dict[str, str]:
    return {name: section for section, fields in model.sections.items() for name in fields.model_fields}
