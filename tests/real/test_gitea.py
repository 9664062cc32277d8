import pytest

from gqlmcp import Bridge
from tests.engine.paging.reading import read_all
from tests.real.gitea import live_gitea, seed

pytestmark = pytest.mark.heavy


async def test_gitea_lists_are_whole():
    with live_gitea() as gitea:
        seed(gitea)
        async with Bridge(str(gitea.document), **gitea.settings) as bridge:
            whole = await read_all(bridge, "issueListIssues", {"owner": "ada", "repo": "tracker"})
        assert whole.doubt is None
        assert sorted((row["id"],) for row in whole.rows) == gitea.sql(
            "select id from issue where not is_closed order by id"
        )
