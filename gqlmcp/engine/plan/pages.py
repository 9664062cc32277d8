"""Plans which lists need more than the one page that a call gives."""

from collections.abc import Iterator

from gqlmcp.engine.document.inputs import directive_of
from gqlmcp.engine.plan.steps import Fetch, FieldStep, Plan, inner_steps

_STREAMS = ("lines", "events")


def plan_pages(plan: Plan) -> None:
    steps = [fetch.answer for fetch in plan.routes]
    for step in steps:
        steps += _read_inside(step)
        plan.calls_again |= step.link is not None
        if step.fetch.answer is step and _may_have_more(step.fetch):
            _note_lists(step.fetch)
            plan.calls_again |= bool(step.fetch.lists)


def outer_steps(fetch: Fetch) -> Iterator[FieldStep]:
    """The steps that read the call's answer with no list above them. The route's rows are among them."""
    steps = [fetch.answer]
    for step in steps:
        is_gathered = fetch.gathers and step is fetch.answer
        if not is_gathered:
            yield step
        if is_gathered or not step.is_list:
            steps += (one for one in _read_inside(step) if not (one.link or one.calc or one.keys is None))


def is_used(step: FieldStep) -> bool:
    """A directive works with its value, which is not just shown."""
    return bool(step.shaping or step.used_by or step.flatten or step.is_exported)


def _read_inside(step: FieldStep) -> list[FieldStep]:
    return [*inner_steps(step), *(step.unselected or {}).values()]


def _may_have_more(fetch: Fetch) -> bool:
    operation = fetch.route.operation
    return not operation.writes and (operation.paging is not None or operation.result.kind in _STREAMS)


def _note_lists(fetch: Fetch) -> None:
    """Only an answer shows for sure where the rows are, so each step that could be them is noted."""
    fetch.reads_all = directive_of(fetch.answer.node, "all") is not None
    for step in outer_steps(fetch):
        if (is_used(step) or fetch.reads_all) and step.is_list is not False:
            assert step.keys is not None
            fetch.lists.setdefault(step.keys, []).append(step)
    if fetch.reads_all:
        fetch.lists.setdefault((), [])
