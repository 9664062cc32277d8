from pydantic import Field

from gqlmcp.settings.section import Section

MIB = 1024 * 1024


class CallLimits(Section):
    """The limits of route calls, which a service may have of its own."""

    request_timeout: float = Field(30, gt=0, description="Seconds for one route call, queueing included.")
    max_concurrency: int = Field(
        64, gt=0, description="Route calls in flight per process. One request holds at most a quarter."
    )
    max_queue: int = Field(10_000, ge=0, description="Route calls that may wait for a free slot.")
    max_response_bytes: int = Field(64 * MIB, gt=0, description="Size of one route's response.")
    max_stream_items: int = Field(1_000, gt=0, description="Items read from a JSON Lines or event stream.")
    max_stream_seconds: float = Field(10, gt=0, description="Seconds spent reading one such stream.")


class LimitSettings(CallLimits):
    """Limits"""

    max_request_bytes: int = Field(16 * MIB, gt=0, description="Size of one request to MCP or /graphql.")
    max_document_bytes: int = Field(200_000, gt=0, description="Size of one GraphQL document.")
    max_document_tokens: int = Field(8_000, gt=0, description="Tokens in one GraphQL document.")
    max_depth: int = Field(10, gt=0, description="Written nesting of a document, introspection aside.")
    max_fields: int = Field(5_000, gt=0, description="Fields in a document once fragments are expanded.")
    max_field_merges: int = Field(
        4_000, gt=0, description="Comparisons needed to merge the fields that a document repeats."
    )
    max_variable_depth: int = Field(64, gt=0, description="Nesting of variables and of argument values.")
    max_values: int = Field(
        200_000,
        gt=0,
        description="Values in a request's arguments, counted at each use. 256 characters count as one.",
    )
    max_calls: int = Field(1_000, gt=0, description="Route calls per request, links and pages included.")
    max_output_bytes: int = Field(128 * MIB, gt=0, description="Size of one GraphQL response.")
    max_bytes_in_flight: int = Field(
        256 * MIB,
        gt=0,
        description="Bytes of large requests, replies and responses that a process holds. Others wait.",
    )
    max_work: int = Field(
        5_000_000,
        gt=0,
        description="Values that one request may look at, plus one for every 2 bytes of replies.",
    )
    document_cache_size: int = Field(512, ge=0, description="Prepared documents that are kept.")
    document_cache_bytes: int = Field(32 * MIB, ge=0, description="Memory that prepared documents may hold.")
    validation_rule: tuple[str, ...] = Field(
        (), description="module:attr of an extra graphql-core validation rule."
    )
