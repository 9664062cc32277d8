"""Which of an entity's keys a route takes."""

import pytest

from tests.catalog.links.documents import document, links

SPAN_LINKS = {"Span.events", "Span.notes", "Note.span", "SpanRef.events", "SpanRef.notes", "SpanRef.full"}


def tracer(span, **models):
    return document(
        "/spans [Span]",
        "/spans/{span_id:str} Span",
        "/spans/{span_id:str}/events [str]",
        "/notes?span_ids:[str] [Note]",
        "/alerts [Alert]",
        Span=f"id:str name:str {span}",
        Note="id span_id:str",
        Alert="id span:SpanRef",
        SpanRef="id:str",
        **models,
    )


@pytest.mark.parametrize(
    ("span", "part"),
    [("span_id:str", ""), ("context:Part", "span_id:str flags"), ("otel:Part", "trace_id:str span_id:str")],
)
def test_an_entity_with_two_ids_is_linked_by_neither_and_nor_is_its_summary(span, part):
    assert SPAN_LINKS.isdisjoint(links(tracer(span, Part=part)))


@pytest.mark.parametrize(
    ("span", "part"),
    [
        ("context:Part", "trace_id:str"),
        ("context:Part", "id span_id:str"),
        ("cost:Part", "span_id:str cents"),
    ],
)
def test_an_inner_object_that_points_back_gives_no_second_id(span, part):
    assert links(tracer(span, Part=part)).keys() >= SPAN_LINKS
