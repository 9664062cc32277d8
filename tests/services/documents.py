"""The documents of the running apps, as files that a test can change."""

import json


def without(document, path):
    return {**document, "paths": {key: item for key, item in document["paths"].items() if key != path}}


def publish(file, app, **less):
    """Whole or not at all, since a server may read it at any moment."""
    document = without(app.openapi(), less.get("without")) | {"servers": [{"url": app.state.url}]}
    (draft := file.with_suffix(".draft")).write_text(json.dumps(document))
    return draft.replace(file)
