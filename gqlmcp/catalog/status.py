"""The one judgement of what is typed, what is free-form and what a change would type."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from gqlmcp.catalog.model import FieldFinding, Operation, Status
from gqlmcp.catalog.names import key_names
from gqlmcp.catalog.openapi.unions import Classifier
from gqlmcp.catalog.policy.exposure import MEND_REFERENCE, Diagnosis, marked
from gqlmcp.catalog.shapes import Anything, ListOf, MapOf, Object, OneOf, Ref, Shape, parts, reachable


class Judge:
    """Judges the results of the callable operations, which share their objects."""

    def __init__(self, operations: Iterable[Operation], objects: Mapping[str, Object]) -> None:
        self._objects = objects
        self._operations = [operation for operation in operations if operation.callable]
        results = [operation.result for operation in self._operations]
        self._sparse = reachable((r.shape for r in results if r.shape and r.sparse), objects)
        self._classifiers: dict[int, tuple[OneOf, Classifier | None]] = {}

    def classifier(self, union: OneOf) -> Classifier | None:
        """None unless the member of every value can be told."""
        if id(union) not in self._classifiers:
            keys = [member.key for member in union.members if isinstance(member, Ref)]
            classifier = Classifier(union, self._objects)
            certain = classifier.is_certain(sparse=self._sparse.issuperset(keys))
            selectable = all(self._objects[key].readable for key in keys)
            self._classifiers[id(union)] = (union, classifier if certain and selectable else None)
        return self._classifiers[id(union)][1]

    def tags(self) -> set[tuple[str, str]]:
        """Each object that is a member of a tagged union, with the key of the tag."""
        shapes = [operation.result.shape for operation in self._operations]
        shapes += [item.shape for holder in self._objects.values() for item in holder.properties]
        inner = (part for shape in shapes if isinstance(shape, ListOf | OneOf) for part in parts(shape))
        return {
            (member.key, classifier.tag)
            for union in inner
            if isinstance(union, OneOf) and (classifier := self.classifier(union)) and classifier.tag
            for member in union.members
            if isinstance(member, Ref)
        }

    def judged(self, operation: Operation, from_fastapi: bool) -> Operation:
        if operation.status != "typed":
            return operation
        status, finding = self._of_result(operation, from_fastapi)
        finding = finding or next(filter(None, map(_unreadable, _inputs(operation))), None)
        if finding:
            return marked(operation, "degraded", finding)
        return operation if status == "typed" else replace(operation, status=status)

    def degraded_fields(self) -> list[FieldFinding]:
        found: dict[str, FieldFinding] = {}
        for outputs in (True, False):
            seen: set[str] = set()
            # An object is judged with its first user, so those that can fail a check go first.
            for operation in sorted(self._operations, key=lambda operation: operation.accepted):
                shapes = [operation.result.shape or Anything()] if outputs else _inputs(operation)
                for key in reachable(shapes, self._objects, seen):
                    for field, finding in self._of_object(self._objects[key], outputs):
                        place = (operation.accepted, operation.file, operation.line)
                        found.setdefault(field, FieldFinding(field, finding.reason, finding.fix, *place))
        return [found[field] for field in sorted(found)]

    def _of_object(self, holder: Object, outputs: bool) -> Iterable[tuple[str, Diagnosis]]:
        for item in holder.readable if outputs else holder.writable:
            if finding := self._of_shape(item.shape)[1] if outputs else _unreadable(item.shape):
                name = key_names([other.key for other in holder.properties])[item.key]
                yield f"{holder.name if outputs else holder.input_name}.{name}", finding

    def _of_result(self, operation: Operation, from_fastapi: bool) -> tuple[Status, Diagnosis | None]:
        result = operation.result
        if result.shape is not None:
            return self._of_shape(result.shape)
        if result.kind != "any":
            return "typed", None
        fix = (
            "Give the endpoint a return type or a response_model, or declare its media type in `responses`."
            if from_fastapi
            else "Give its 2xx response a schema, in the document or with --overlay."
        )
        return "degraded", Diagnosis("It does not declare what it returns.", fix)

    def _of_shape(self, shape: Shape) -> tuple[Status, Diagnosis | None]:
        while isinstance(shape, ListOf):
            shape = shape.item
        if isinstance(shape, OneOf):
            return ("typed", None) if self.classifier(shape) else ("json", self._of_union(shape))
        if isinstance(shape, Anything | MapOf):
            return "json", _unreadable(shape)
        return "json" if isinstance(shape, Ref) and not self._objects[shape.key].readable else "typed", None

    def _of_union(self, union: OneOf) -> Diagnosis | None:
        """Nothing is lost where no member has fields to select, or one is declared free-form."""
        keys = sorted({part.key for part in parts(union) if isinstance(part, Ref)})
        if not keys or any(isinstance(member, MapOf) for member in union.members):
            return None
        names = ", ".join(keys[:4]) + (f" and {len(keys) - 4} more" if len(keys) > 4 else "")
        if all(isinstance(member, Ref) for member in union.members):
            return Diagnosis(
                f"The members of its union cannot be told apart: {names}.",
                "Give each a required key with a fixed value (a Literal field, or a discriminator).",
            )
        return Diagnosis(
            f"Its union mixes objects ({names}) with values of another kind.",
            "Give it one shape, or wrap each alternative in an object.",
        )


def _inputs(operation: Operation) -> list[Shape]:
    body = [operation.body.shape] if operation.body else []
    return [*(parameter.shape for parameter in operation.parameters), *body]


def _unreadable(shape: Shape) -> Diagnosis | None:
    for part in parts(shape):
        if isinstance(part, Anything) and part.problem:
            return Diagnosis(part.problem, MEND_REFERENCE)
    return None
