"""Signs that an id belongs to another system, however well its name matches."""

import re
from itertools import pairwise

from gqlmcp.catalog.links.nouns import stem, words
from gqlmcp.catalog.links.resources import Resources
from gqlmcp.catalog.links.segments import Segments
from gqlmcp.catalog.links.values import named
from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.shapes import Object, Property

_SYSTEMS = frozenset(
    """external legacy remote upstream third provider oauth oidc saml sso idp stripe paypal braintree
    shopify salesforce hubspot zendesk github gitlab google facebook slack discord jira""".split()  # noqa: SIM905
)
# In a name or a description these are other systems. In a path they are as often a part of this one.
_SUITES = frozenset({"crm", "erp"})
_ORDINARY = ("id", "uuid", "guid", "api", "identifier", "unique", "foreign", "primary", "key", "fk")
_SIBLINGS = ("provider", "oauthname", "externalsystem", "sourcesystem")
_GAPS = re.compile(r"[\W_]+")
_PROPER_NOUN = re.compile(r"(?<=[\w,] )[A-Z]\w+")


class Foreign:
    def __init__(self, resources: Resources, title: str) -> None:
        own = _all_words(title)
        self._systems = (_SYSTEMS | _SUITES) - own
        in_paths = {
            word for operation in resources.gets for part in operation.path.split("/") for word in words(part)
        }
        self._known = set(map(stem, (*own, *in_paths, *_ORDINARY)))
        self._hint = re.compile("|".join(self._systems))
        self._objects = {key for key in resources.homes if self.is_named_in(resources.objects[key].name)}
        for key in resources.homes:
            self._objects.update(held for prop, held in resources.held_by(key) if self.is_named_in(prop.key))

    def is_named_in(self, text: str) -> bool:
        may_be = self._hint.search(_GAPS.sub("", text).lower())
        return may_be is not None and not self._systems.isdisjoint(_all_words(text))

    def holds(self, key: str) -> bool:
        """The object is a `StripeCharge`, or is under a key `stripe`."""
        return key in self._objects

    def lies_between(self, one: Segments, other: Segments) -> bool:
        """Only one of two paths is about another system, as `/stripe/customers` beside `/orders`."""
        differing = _all_words(" ".join(one)) ^ _all_words(" ".join(other))
        return not differing.isdisjoint(self._systems - _SUITES)

    def may_own(self, owner: Object, prop: Property) -> bool:
        """It is in another system's object, beside `provider`, or "the id in Chargebee"."""
        description = prop.description or ""
        proper_nouns = (word for name in _PROPER_NOUN.findall(description) for word in words(name))
        return (
            self.holds(owner.key)
            or any(named(owner, sibling) for sibling in _SIBLINGS)
            or self.is_named_in(description)
            or any(stem(word) not in self._known for word in proper_nouns)
        )


def is_gateway(operation: Operation) -> bool:
    """It takes a provider, so the id alone does not say whose entity is meant."""
    return any(words(parameter.name)[-1:] == ("provider",) for parameter in operation.parameters)


def _all_words(text: str) -> set[str]:
    """Pairs are joined too, since `GitHub` and `OAuth` split in two."""
    parts = words(text)
    return {*parts, *map("".join, pairwise(parts))}
