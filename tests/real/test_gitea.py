"""Gitea cuts a page to 50 rows without saying so, and names the next in a Link header."""

import pytest

from tests.real.gitea import live_gitea, seed
from tests.real.whole_lists import asking, assert_whole, served

pytestmark = pytest.mark.heavy
ISSUES = "select name, (select lower_name from user where id = poster_id) from issue"
COMMENTS = "select id, (select lower_name from user where id = poster_id) from comment where type = 0"
TRACKER = 'owner: "ada", repo: "tracker"'


def test_gitea_lists_are_whole():
    with live_gitea() as gitea:
        seed(gitea)
        (header,) = gitea.settings["upstream_header"]
        with served(gitea.document, "--upstream-header", header) as http:
            for field, truth, key in (
                (f"issueListIssues({TRACKER})", f"{ISSUES} where not is_closed", "title"),
                (f"issueListIssues({TRACKER}, state: all)", ISSUES, "title"),
                ('issueSearchIssues(state: all, owner: "ada")', ISSUES, "title"),
                (f"issueGetRepoComments({TRACKER})", COMMENTS, "id"),
            ):
                query = f"{{ issue {{ {field} ROWS }} }}"
                assert_whole(asking(http), query, gitea.sql(truth), key, "user.login")
