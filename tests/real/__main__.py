"""Prints the table of published apps in docs/performance.md."""

import os
import sys
import tempfile
from pathlib import Path

from tests.real import measuring


def print_row(name, counts):
    numbers = (measuring.exposed(counts), *(counts[key] for key in ("typed", "json", "degraded", "skipped")))
    print(
        "|", " | ".join(map(str, (name, *numbers))), f"| {measuring.callable_share(counts):.1%} |", flush=True
    )


def main():
    tools = Path(os.environ.get("HEAVY_TOOLS", ".cache/heavy")).resolve()
    print("| App | Operations | Typed | Free-form | Degraded | Skipped | Callable |\n|---|" + "--:|" * 6)
    with tempfile.TemporaryDirectory() as scratch:
        reports, counts, faults = measuring.tutorial(tools, Path(scratch))
    print_row(f"FastAPI's tutorial, {sum(bool(report['counts']) for report in reports)} apps", counts)
    for name in measuring.TARGETS:
        if (tools / f"env-{name}").exists():
            with tempfile.TemporaryDirectory() as scratch:
                counts, objections = measuring.build(tools, name, Path(scratch))
            print_row(name, counts)
            faults += objections
    calls, successes = (sum(report[key] for report in reports) for key in ("calls", "successes"))
    differences = [found for report in reports for found in report["differences"]]
    print(f"\nTutorial: {calls} calls, {successes} answered 2xx, {len(differences)} differ from HTTP.")
    print("Not importable:", *(report["app"] for report in reports if "unimportable" in report))
    sys.exit("\n".join(faults + differences) or None)


if __name__ == "__main__":
    main()
