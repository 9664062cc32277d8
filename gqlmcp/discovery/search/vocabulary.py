"""The conventions that HTTP APIs share, as stems. Nothing here belongs to one API or one trade."""

OPAQUE = frozenset({"id", "uuid", "guid", "gid", "sid", "pk", "number", "uri", "identifi"})
"""What the name of a value ends in when nobody knows the value by heart."""
IDENTIFIERS = OPAQUE | {"slug", "key", "name", "usernam"}
LABELS = frozenset({"titl", "status", "state", "login"})
"""Fields by which a person knows a thing."""
FREE_TEXT = frozenset({"q", "queri", "search", "term", "keyword", "text"})
"""Parameters that take words to look for."""
WHEN = frozenset(
    {
        "yesterday",
        "today",
        "last",
        "latest",
        "newest",
        "oldest",
        "earliest",
        "soonest",
        "first",
        "recent",
        "sinc",
        "hour",
        "day",
        "week",
        "month",
    }
)
BY_TIME = frozenset({"time", "date", "sinc", "sort", "order"})
"""What a task that says WHEN has to filter or sort by."""
COUNT = "count"
SEARCHES = frozenset({"search", "find", "filter", "queri", "lookup"})
READS = SEARCHES | {"list", "read", "fetch", "retriev", "show", "view", "pagin", COUNT}

INTENTS = {
    "read": READS | {"get", "give", "tell", "see", "look", "display", "check", "download"},
    "create": frozenset({"creat", "add", "make", "new", "regist", "insert", "save", "store", "put", "post"}),
    "update": frozenset(
        {"updat", "chang", "edit", "modifi", "renam", "set", "patch", "replac", "mark", "make"}
    ),
    "delete": frozenset({"delet", "remov", "clear", "drop", "eras", "destroy", "discard"}),
}
"""The verbs for each of the four things that one does to a resource."""
VERBS = frozenset().union(*INTENTS.values())
METHODS = {"POST": "create", "PUT": "update", "PATCH": "update", "DELETE": "delete"}
