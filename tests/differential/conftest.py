import pytest

from tests.differential.harness import site_of


@pytest.fixture(scope="module")
def site(request):
    with site_of(request.module.app, request.module.__name__) as site:
        yield site


@pytest.fixture(scope="module", params=["in-process", "child", "by-url"])
def via(request, site):
    return site.via(request.param, **getattr(request.module, "SETTINGS", {}))
