"""JSON Schema, by the jsonschema library, with exact numbers. The worker imports this."""

import re
from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any, NoReturn

import jsonschema
from jsonschema.exceptions import ValidationError, best_match
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from geeg.extensions.documents import Unfit, brief
from geeg.extensions.documents.json_text import Number, identity, pointer, read_json
from geeg.extensions.validation.faults import breach
from geeg.extensions.validation.patterns import translated

_LATEST = "https://json-schema.org/draft/2020-12/schema"
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")


def compiled(source: bytes | str) -> Callable[[bytes], bytes]:
    validator = _Preparation(read_json(source)).validator()

    def validate(body: bytes) -> bytes:
        if error := _first(validator, read_json(body)):
            raise breach(pointer(error.absolute_path), str(error.validator or "false"), error.message)
        return b""

    return validate


def _first(validator: Any, value: Any) -> Any:
    error = next(validator.iter_errors(value), None)
    return error and best_match([error])


def _is_integer(_: object, value: Any) -> bool:
    return type(value) is int or (isinstance(value, Number) and value == value.to_integral_value())


def _unique_items(_: object, wanted: bool, value: Any, schema: object) -> Iterator[ValidationError]:
    """The library's own compares every two objects."""
    if wanted and isinstance(value, list) and len(set(map(identity, value))) < len(value):
        yield ValidationError("two of its items are equal")


def _exact(draft: Any) -> Any:
    """With a `version`, it takes the draft's place wherever a `$schema` names that."""
    is_by_value = draft.TYPE_CHECKER.is_type(1.0, "integer")
    types = draft.TYPE_CHECKER.redefine("integer", _is_integer) if is_by_value else None
    keywords: dict[str, Any] = {"uniqueItems": _unique_items}
    if "unevaluatedProperties" in draft.VALIDATORS:  # That of 2019-09 takes a subschema's keywords for properties.
        keywords["unevaluatedProperties"] = jsonschema.Draft202012Validator.VALIDATORS["unevaluatedProperties"]
    extend: Any = jsonschema.validators.extend
    return extend(draft, keywords, version=draft.__name__, type_checker=types)


_DRAFTS = {
    draft.ID_OF(draft.META_SCHEMA).removesuffix("#"): draft
    for draft in (_exact(getattr(jsonschema, f"Draft{name}Validator")) for name in (4, 6, 7, 201909, 202012))
}


class _Preparation:
    """Finds now each fault that the library would find only when some body led to it."""

    def __init__(self, root: Any) -> None:
        self._root, self._places = root, dict(_places(root, ()))
        self._dialect = self._dialect_of(root, _LATEST)
        self._draft, self._specification = _DRAFTS[self._dialect], specification_with(self._dialect)
        self._adapted: set[int] = set()

    def validator(self) -> Any:
        self._admit(self._root, ())
        resource = self._specification.create_resource(self._root)
        registry: Any = Registry().with_resource(resource.id() or "", resource).crawl()  # It can retrieve nothing.
        self._follow(registry.resolver(resource.id() or ""))
        return self._draft(self._root, registry=registry)

    def _refuse(self, schema: Any, keyword: str, reason: str) -> NoReturn:
        raise Unfit(f"{brief(pointer((*self._places.get(id(schema), ()), keyword)), 200)}: {reason}")

    def _dialect_of(self, schema: Any, default: str) -> str:
        named = schema.get("$schema", default) if isinstance(schema, dict) else default
        if not isinstance(named, str) or named.removesuffix("#") not in _DRAFTS:
            self._refuse(schema, "$schema", f"{named!r} is not draft 4, 6, 7, 2019-09 or 2020-12")
        return named.removesuffix("#")

    def _admit(self, schema: Any, place: tuple[Any, ...]) -> None:
        if error := _first(self._draft(self._draft.META_SCHEMA, registry=Registry()), schema):
            raise breach(pointer((*place, *error.absolute_path)), str(error.validator), error.message)
        self._adapt(schema)

    def _adapt(self, schema: Any) -> None:
        """Rewrite it and its parts, to the same effect, into what the libraries get right."""
        if not isinstance(schema, dict) or id(schema) in self._adapted:
            return
        self._adapted.add(id(schema))
        if self._dialect_of(schema, self._dialect) != self._dialect:
            self._refuse(schema, "$schema", "a part cannot be of another draft than the whole")
        try:
            if (keyword := "pattern") in schema:
                schema[keyword] = translated(schema[keyword])
            if (keyword := "patternProperties") in schema:
                pairs = enumerate(schema[keyword].items())
                schema[keyword] = {translated(key, serial): part for serial, (key, part) in pairs}
        except (re.error, OverflowError) as error:
            self._refuse(schema, keyword, f"the pattern is bad: {getattr(error, 'msg', error)}")
        # A `false` reports no path, and `dependencies` is searched for parts only if it holds nothing else.
        for keyword in ("properties", "patternProperties", "dependencies"):
            if keyword in schema and keyword in self._draft.VALIDATORS:
                schema[keyword] = {key: _as_object(part) for key, part in schema[keyword].items()}
        for keyword in ("items", "prefixItems"):
            if isinstance(schema.get(keyword), list) and keyword in self._draft.VALIDATORS:
                schema[keyword] = [_as_object(part) for part in schema[keyword]]
        if "additionalItems" in self._draft.VALIDATORS and isinstance(schema.get("items"), bool):
            schema["items"] = _as_object(schema["items"])
        for keyword in ("additionalProperties", "additionalItems"):
            if self._dialect.endswith("04/schema") and schema.get(keyword) is True:
                del schema[keyword]
        for part in self._parts(schema):
            self._adapt(part)

    def _parts(self, schema: Any) -> list[Any]:
        return [part for part in self._specification.subresources_of(schema) if isinstance(part, dict)]

    def _follow(self, start: Any) -> None:
        """Each reference leads to a schema in this document, and none comes round to itself on the same value."""
        pending, schemas, applies = [(self._root, start)], {}, TopologicalSorter[int]()
        while pending:
            schema, resolver = pending.pop()
            if not isinstance(schema, dict) or id(schema) in schemas:
                continue
            schemas[id(schema)] = schema
            applies.add(id(schema), *map(id, self._in_place(schema)))
            for part in self._parts(schema):
                pending.append((part, resolver.in_subresource(self._specification.create_resource(part))))
            for keyword in _REFERENCES:
                if keyword in schema and keyword in self._draft.VALIDATORS:
                    target = self._target(schema, keyword, resolver)
                    pending.append((target.contents, target.resolver))
                    if keyword == "$ref":
                        applies.add(id(schema), id(target.contents))
        if "$recursiveRef" in self._draft.VALIDATORS and any("$recursiveRef" in each for each in schemas.values()):
            for each in schemas.values():
                if "unevaluatedProperties" in each:
                    self._refuse(each, "unevaluatedProperties", "it cannot be used with $recursiveRef; use 2020-12")
        try:
            applies.prepare()
        except CycleError as error:
            looping = next(schemas[each] for each in error.args[1] if "$ref" in schemas[each])
            self._refuse(looping, "$ref", "it leads back to itself without going into the body")

    def _target(self, schema: Any, keyword: str, resolver: Any) -> Any:
        try:
            target = resolver.lookup(schema[keyword])
        except (Unresolvable, ValueError, TypeError, AttributeError):
            self._refuse(schema, keyword, f"{schema[keyword]!r} is not in this schema, and nothing else is read")
        if not isinstance(target.contents, dict | bool):
            self._refuse(schema, keyword, f"{schema[keyword]!r} is not a schema")
        if isinstance(target.contents, dict) and id(target.contents) not in self._adapted:
            self._admit(target.contents, self._places.get(id(target.contents), ()))
        return target

    def _in_place(self, schema: Any) -> Iterator[Any]:
        """The parts that always apply to the same value as it does."""
        if "$ref" not in schema or "unevaluatedItems" in self._draft.VALIDATORS:  # Older drafts ignore its siblings.
            for keyword in ("allOf", "anyOf", "oneOf"):
                yield from schema.get(keyword, ())
            yield from (schema[key] for key in ("not", "if") if key in schema and key in self._draft.VALIDATORS)


def _as_object(part: Any) -> Any:
    if isinstance(part, bool):
        return {} if part else {"not": {}}
    return {"required": part} if isinstance(part, list) else part


def _places(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[int, tuple[Any, ...]]]:
    if isinstance(value, dict | list):
        yield id(value), path
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _places(item, (*path, step))
