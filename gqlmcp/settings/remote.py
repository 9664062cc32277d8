import re

from pydantic import Field, field_validator

from gqlmcp.settings.section import Section

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):([^\x00-\x08\x0a-\x1f\x7f]*)", re.ASCII)


def parse_header(line: str) -> tuple[str, str]:
    """'Name: value' as its lower-case name and its value. The error never quotes it: it may be a secret."""
    if re.search("[\ud800-\udfff]", line):
        raise ValueError("a header must be UTF-8 text. Remove or encode its other bytes")
    match = _HEADER.fullmatch(line.strip())
    if match is None:
        raise ValueError("write a header as 'Name: value', on one line")
    return match[1].lower(), match[2].strip()


class RemoteSettings(Section):
    """Remote service"""

    upstream: str | None = Field(
        None, repr=False, description="Base URL of the running service that gets the calls."
    )
    upstream_header: tuple[str, ...] = Field(
        (), repr=False, description="'Name: value' sent with every call. It wins over the caller's."
    )
    upstream_proxy: str | None = Field(
        None, repr=False, description="HTTP proxy that reaches the service. HTTP_PROXY is never read."
    )

    @field_validator("upstream_header")
    @classmethod
    def _check_headers(cls, lines: tuple[str, ...]) -> tuple[str, ...]:
        for line in lines:
            parse_header(line)
        return lines

    @field_validator("upstream_proxy")
    @classmethod
    def _check_proxy(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("http://", "https://")):
            raise ValueError("give the proxy as an http:// or https:// URL")
        return url

    @property
    def fixed_headers(self) -> dict[str, str]:
        return dict(map(parse_header, self.upstream_header))
