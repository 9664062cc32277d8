"""Holds Swagger documents to their conversions by swagger2openapi. Calls go to a server of our own.

`python -m tests.corpus.swagger FILE...` prints each difference, and the totals.
"""

import asyncio
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from gqlmcp import Bridge
from gqlmcp.catalog.model import BODY, CONTENT_TYPE
from gqlmcp.catalog.shapes import Choice, ListOf, MapOf, OneOf, Ref, Scalar, Upload
from gqlmcp.errors import CallError
from gqlmcp.upstream import caller_with
from tests.corpus.survey import SETTINGS, documents_under
from tests.outside import installed
from tests.servers import serving
from tests.upstream.wire import Wire

# It would fetch a reference to another host.
CONVERT = """
const [converter, folder, ...files] = process.argv.slice(1);
const fetch = () => Promise.reject(new Error("offline"));
(async () => {
  for (const [index, file] of files.entries()) {
    const options = { patch: true, warnOnly: true, resolve: true, anchors: true, source: file, fetch };
    await require(converter).convertFile(file, options).then(
      (done) => require("fs").writeFileSync(`${folder}/${index}.json`, JSON.stringify(done.openapi)),
      () => {},
    );
  }
})();
"""
SCALARS = {"string": "é a&b", "integer": 7, "number": 1.5, "boolean": True}


def examples(data, modules):
    found = documents_under(data / "oai/v2.0", "*/*") + documents_under(data / "oai/v2.0", "**/swagger.*")
    return found + documents_under(modules / "@readme/oas-examples", "2.0/*/*")


@dataclass
class Comparison:
    counts: Counter = field(default_factory=Counter)
    differences: list = field(default_factory=list)


def convert(paths, folder):
    """Writes 0.json, 1.json and so on, for each that swagger2openapi can convert."""
    converter = installed("converter/node_modules/swagger2openapi")
    subprocess.run([installed("node/bin/node"), "-e", CONVERT, converter, folder, *paths], check=True)


async def compare(paths, scratch):
    convert(paths, scratch)
    wire, result = Wire(), Comparison()
    with serving(wire, lifespan="off", interface="asgi3") as url:
        for index, path in enumerate(paths):
            ours = Bridge(str(path), **SETTINGS | {"upstream": f"{url}/"})
            operations = ours.readiness().operations
            result.counts.update(documents=1, operations=len(operations))
            result.counts.update(callable=sum(each.callable for each in operations))
            if (converted := scratch / f"{index}.json").exists():
                theirs = Bridge(str(converted), **SETTINGS | {"upstream": f"{url}/"})
                result.counts.update(converted=1, same_schema=ours.sdl == theirs.sdl)
                await _compare_calls(ours, theirs, wire, result, path)
    return result


async def _compare_calls(ours, theirs, wire, result, path):
    own = {each.label: each for each in ours.api.catalog.operations if each.callable}
    async with ours, theirs:
        for operation in (each for each in theirs.api.catalog.operations if each.callable):
            for full in (False, True):
                arguments = _arguments(operation, theirs.api.catalog.objects, full)
                expected = await _sent(theirs, operation, arguments, wire)
                got = operation.label in own and await _sent(ours, own[operation.label], arguments, wire)
                result.counts.update(calls=1, sent=isinstance(got, tuple))
                if got != expected:
                    result.differences.append(f"{path} {operation.label}\n  {got}\n  {expected}")


async def _sent(bridge, operation, arguments, wire):
    """The request that arrives, or why none does."""
    wire.seen.clear()
    try:
        await bridge.upstream.session(caller_with({})).call(operation, arguments)
    except CallError as error:
        if not wire.seen:
            return error.message
    [seen] = wire.seen
    text = json.dumps([seen.headers, seen.body.decode(errors="replace")], sort_keys=True)
    return seen.method, seen.target, re.sub("[0-9a-f]{32}", "BOUNDARY", text)


def _arguments(operation, objects, full):
    """With `full`, everything optional is given too."""
    wanted = [each for each in operation.parameters if each.location != "body" and each.slot != CONTENT_TYPE]
    arguments = {
        each.slot: _value(each.shape, objects, full, plain=each.location != "query")
        for each in wanted
        if full or each.required
    }
    if operation.body and (full or operation.body.required):
        arguments[BODY] = _value(operation.body.shape, objects, full)
    return arguments


def _value(shape, objects, full, plain=False, depth=0):
    def inner(part):
        return _value(part, objects, full, plain, depth + 1)

    match shape:
        case Upload():
            return {"filename": "a.txt", "text": "a file"}
        case Choice():
            return shape.values[-full]
        case ListOf() if depth < 4:
            return [inner(shape.item)] * 2
        case MapOf():
            return {"key": inner(shape.value)}
        case OneOf():
            return inner(shape.members[0])
        case Ref() if depth < 3:
            properties = objects[shape.key].writable
            return {each.key: inner(each.shape) for each in properties if full or each.required}
        case Scalar() if not (plain and shape.kind == "string"):
            return SCALARS[shape.kind]
    return "word"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        found = asyncio.run(compare([Path(name).resolve() for name in sys.argv[1:]], Path(folder)))
    print(*found.differences, dict(found.counts), f"{len(found.differences)} calls differ", sep="\n")
