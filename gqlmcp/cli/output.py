"""Results to standard output and messages to standard error, with the app's text kept harmless."""

import re
import sys
import traceback

from gqlmcp.errors import TargetError, UsageError
from gqlmcp.stdout import claim_stdout, discard_writes

# Control characters, the marks that reorder a line, and what starts an older CI runner's commands.
_ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|(?<=##)\[")


def printable(text: str) -> str:
    """The text with escapes in place of whatever a terminal would act on."""
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def one_line(text: str) -> str:
    """Printable, and unable to start a line with the `::` of a GitHub workflow command."""
    line = printable(re.sub(r"[\n\t\u2028\u2029]\s*", " ", text))
    return line.replace(":", "\\u003a", 1) if line.lstrip().startswith("::") else line


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def emit(text: str) -> None:
    """Write a result: unchanged to a file or a pipe, and printable to a terminal."""
    write(printable(text) if claim_stdout().isatty() else text)


def write(text: str) -> None:
    """UTF-8 with plain newlines on every system, so that a saved result is the same everywhere."""
    stdout = claim_stdout()
    try:
        stdout.write(text.removesuffix("\n").encode(errors="backslashreplace") + b"\n")
        stdout.flush()
    except OSError as error:
        discard_writes(stdout)
        # A reader such as `head` has all it wants. The command goes on to its own exit code.
        if not isinstance(error, BrokenPipeError):
            raise UsageError(f"Cannot write the result: {error.strerror}.") from None


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def error_report(error: Exception) -> str:
    if not isinstance(error, UsageError):
        return printable("".join(traceback.format_exception(error)))
    from gqlmcp.source.importing import users_traceback

    cause = error.__cause__ if isinstance(error, TargetError) else None
    return printable(f"{users_traceback(cause) if cause else ''}Error: {error}")
