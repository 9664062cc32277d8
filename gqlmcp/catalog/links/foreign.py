"""Signs that an id belongs to another system, however well its name matches."""

import re
from functools import cache
from itertools import pairwise

from gqlmcp.catalog.links.forms import Forms
from gqlmcp.catalog.links.nouns import stem, words
from gqlmcp.catalog.links.references import Reference
from gqlmcp.catalog.links.resources import Resources
from gqlmcp.catalog.links.segments import Segments
from gqlmcp.catalog.links.values import id_types, named
from gqlmcp.catalog.model import Operation, Parameter
from gqlmcp.catalog.shapes import Object

_BRANDS = frozenset(
    """stripe paypal braintree adyen chargebee razorpay shopify salesforce hubspot zendesk quickbooks xero
    github gitlab google facebook slack discord telegram twilio jira okta cognito firebase""".split()  # noqa: SIM905
)
_SYSTEMS = _BRANDS | frozenset(
    "external legacy remote upstream third provider oauth oidc saml sso idp".split()  # noqa: SIM905
)
# In a name or a description these are other systems. In a path they are as often a part of this one.
_SUITES = frozenset({"crm", "erp"})
_ORDINARY = ("id", "uuid", "guid", "api", "identifier", "unique", "foreign", "primary", "key", "fk")
_SIBLINGS = ("provider", "oauthname", "externalsystem", "sourcesystem")
_GATEWAYS = ("gateway", "processor", "paymentgateway", "paymentprocessor", "paymentprovider")
_CLAUSE_END = re.compile(r"[.;:(\n]| (?:or|and|that|which|with) ")
_OPENING = 200
_GAPS = re.compile(r"[\W_]+")
_PROPER_NOUN = re.compile(r"(?<=[\w,] )[A-Z]\w+")


class Foreign:
    def __init__(self, resources: Resources, forms: Forms, title: str) -> None:
        self._forms = forms
        own = _all_words(title)
        self._systems = (_SYSTEMS | _SUITES) - own
        in_paths = {
            word for operation in resources.gets for part in operation.path.split("/") for word in words(part)
        }
        self._known = set(map(stem, (*own, *in_paths, *_ORDINARY)))
        self._hint = re.compile("|".join(self._systems))
        self.is_named_in = cache(self._is_named_in)
        self._objects = {key for key in resources.homes if self.is_named_in(resources.objects[key].name)}
        for key in resources.homes:
            self._objects.update(held for prop, held in resources.held_by(key) if self.is_named_in(prop.key))

    def _is_named_in(self, text: str) -> bool:
        may_be = self._hint.search(_GAPS.sub("", text).lower())
        return may_be is not None and not self._systems.isdisjoint(_all_words(text))

    def holds(self, key: str) -> bool:
        """The object is a `StripeCharge`, or is under a key `stripe`."""
        return key in self._objects

    def lies_between(self, one: Segments, other: Segments) -> bool:
        """Only one of two paths is about another system, as `/stripe/customers` beside `/orders`."""
        differing = _all_words(" ".join(one)) ^ _all_words(" ".join(other))
        return not differing.isdisjoint(self._systems - _SUITES)

    def may_own(self, reference: Reference) -> bool:
        """The key or its object is said to be another system's, or a key beside it says whose it is."""
        owner, description = reference.owner, reference.prop.description or ""
        proper_nouns = (word for name in _PROPER_NOUN.findall(description) for word in words(name))
        # A payment with a `gateway` has local numbers and UUIDs too, but text may be anyone's id.
        siblings = (*_SIBLINGS, *(_GATEWAYS if id_types(reference.shape) == {"string"} else ()))
        return (
            self.holds(owner.key)
            or self.is_described(owner)
            or self.is_named_in(f"{self._forms.title(reference.prop)}, {description}")
            or any(stem(word) not in self._known for word in proper_nouns)
            or any(named(owner, sibling) for sibling in siblings)
        )

    def is_described(self, thing: Object | Parameter) -> bool:
        """Its first clause is like "A Stripe charge". The rest may mention any system."""
        opening = _CLAUSE_END.split((thing.description or "")[:_OPENING], maxsplit=1)[0]
        return self.is_named_in(opening) and not (self._systems & _BRANDS).isdisjoint(_all_words(opening))


def is_gateway(operation: Operation) -> bool:
    """It takes a provider, so the id alone does not say whose entity is meant."""
    return any(words(parameter.name)[-1:] == ("provider",) for parameter in operation.parameters)


def _all_words(text: str) -> set[str]:
    """Pairs are joined too, since `GitHub` and `OAuth` split in two."""
    parts = words(text)
    return {*parts, *map("".join, pairwise(parts))}
