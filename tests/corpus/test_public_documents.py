import pytest

from tests.corpus import survey, swagger
from tests.outside import installed, public_data

pytestmark = pytest.mark.heavy

SETS = {
    "oai": lambda modules: survey.oai_examples(public_data()),
    "readme": survey.readme_examples,
    "github": survey.github,
    "directory": lambda modules: survey.directory_sample(modules, seed=0, size=60),
}


@pytest.mark.parametrize("name", SETS)
def test_documents_build_valid_schemas_and_nearly_every_operation_is_callable(name, tmp_path):
    modules = installed("npm", "node_modules")
    tally = survey.survey(SETS[name](modules), modules, installed("node", "bin", "node"), tmp_path)
    assert tally.faults == []
    assert tally.callable >= 0.995


async def test_swagger_examples_send_the_same_requests_as_their_conversions(tmp_path):
    paths = swagger.examples(public_data(), installed("npm", "node_modules"))
    found = await swagger.compare(paths, tmp_path)
    assert found.differences == []
    assert found.counts["converted"] == len(paths) >= 30
    assert found.counts["callable"] == found.counts["operations"]
    assert found.counts["sent"] == found.counts["calls"] == 2 * found.counts["operations"]
