"""Warnings for a list whose directives are legal, but likely answer another question than was meant."""

from collections.abc import Iterator

from gqlmcp.engine.plan.steps import FieldPath, FieldStep, Shaping, makes_one_row, row_fields


def surprises(step: FieldStep, shaping: Shaping) -> Iterator[str]:
    if shaping.sorts and shaping.slice and not step.flatten and makes_one_row(step):
        yield (
            "@sort and @slice act after the aggregates, which are therefore of every row. To summarise the "
            "top rows, @export their ids, and filter a second read with `in:`."
        )
    for term, _ in shaping.sorts:
        if isinstance(term, FieldPath) and not term.one_row and any(map(_is_plain_list, term.steps[:-1])):
            yield (
                f"'{term.text}' goes through a list, and only its first value was sorted by. For another, "
                "select @min or @max in that list under an alias, and sort by that."
            )
    yield from _repeated_rows(step)


def _is_plain_list(step: FieldStep) -> bool:
    return bool(step.is_list and not step.flatten and not step.shaping)


def _repeated_rows(step: FieldStep) -> Iterator[str]:
    """Unless the items tell the groups apart, nobody wants an order's total once for each of its lines."""
    fields = row_fields(step)
    flat = next((one for one in fields if one.flatten and (one.aggregate or makes_one_row(one))), None)
    for one in fields:
        aggregate = None if one.flatten else one.aggregate
        if flat and aggregate and aggregate.name in ("sum", "avg", "count") and not aggregate.distinct:
            yield (
                f"'{one.name}' takes each row once for each item of '{flat.name}', which is flattened. "
                "To take each row once, select the list again under another alias, without @flatten."
            )
