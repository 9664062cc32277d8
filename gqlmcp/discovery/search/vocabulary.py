"""The conventions that HTTP APIs share, as stems. Nothing here belongs to one API or one trade."""

OPAQUE = frozenset({"id", "uuid", "guid", "gid", "sid", "pk", "number", "uri", "identifi"})
"""The last words of the names of ids that a person would have to look up."""
IDENTIFIERS = OPAQUE | {"slug", "key", "name", "usernam"}
LABELS = frozenset({"titl", "status", "state", "login"})
"""Fields by which a person knows a thing."""
NAMES = ("name", "titl", "login", "usernam", "slug", "key", "subject", "label")
"""The fields by which a person calls a thing, the likeliest first."""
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
"""The terms of the inputs that a task needs if it has a word in WHEN."""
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

ORDERING = frozenset({"sort", "order", "orderbi", "sortbi", "direct", "dir"})
"""What the name of a parameter that orders a list is made of."""
MONEY = ("amount", "total", "price", "cost", "revenu", "valu", "balanc")
DURATIONS = ("durat", "elaps", "runtim", "latenc", "time", "second", "minut", "ms", "length")
SIZES = (*MONEY, "size", "byte", "quantiti", "qti", "count", "score", "height")
STARTS = ("start", "begin", "creat", "open", "issu", "place", "timestamp", "date")
ENDS = ("end", "finish", "complet", "stop", "close", "resolv", "paid", "updat")
"""These five hold what fields of a kind are called, the likeliest first."""
SYNONYMS = {
    **dict.fromkeys(("revenu", "sale", "spend", "spent", "money", "valu", "worth", "expens", "cost"), MONEY),
    **dict.fromkeys(("durat", "long", "longer", "slow", "runtim"), DURATIONS),
    **dict.fromkeys(("unit", "sold", "sell"), ("quantiti", "qti")),
    **dict.fromkeys(("author", "creator"), ("user", "owner")),
    "user": ("owner", "author", "creator"),
    "status": ("state",),
    "state": ("status",),
}
"""For a task's word that no field has."""
