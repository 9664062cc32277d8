"""Arguments and printing. Each command imports what it needs when it runs, so that help stays quick."""

import os
import sys
import threading

from gqlmcp.child.inside.garbage import fewer_collections
from gqlmcp.errors import UsageError

THREAD_GRACE = {"serve": None, "query": 30}
"""Seconds to wait for the app's threads once a command is done. None: no limit. Other commands: 2."""


def main() -> None:
    code, grace = 0, THREAD_GRACE.get("".join(sys.argv[1:2]), 2)
    try:
        with fewer_collections():
            from gqlmcp.cli.commands import command_line

            command = command_line()
        # The shell's wildcards must not be expanded on Windows, since selectors are globs too.
        command.main(prog_name="gqlmcp", windows_expand_args=False)
    except SystemExit as stop:
        if not isinstance(stop.code, int | None):
            raise
        code = stop.code or 0
    except KeyboardInterrupt:
        code = 130
    except UsageError as error:
        from gqlmcp.cli.output import error_report, note

        note(error_report(error))
        code = 2
    _exit(code, grace)


def _exit(code: int, grace: int | None) -> None:
    # A thread that the app started on import would keep the finished command alive for ever.
    if grace and sum(not thread.daemon for thread in threading.enumerate()) > 1:
        deadline = threading.Timer(grace, os._exit, [code])
        deadline.daemon = True
        deadline.start()
    sys.exit(code)
