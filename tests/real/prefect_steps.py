"""Each change is made to some variables and flows by one document, and to their twins over plain HTTP."""

CREATE_AND_USE = """mutation {
  flows { create_flow(body: {name: "ours"}) { id @export(as: "flow") } }
  deployments { create_deployment(body: {name: "nightly", flow_id: $flow}) { id } }
  flow_runs { create_flow_run(body: {name: "first", flow_id: $flow}) { id } } }"""
FIND_AND_UPDATE = """mutation {
  _query { variables { read_variables @where(field: "name", eq: "ours_209") { id @export(as: "id") } } }
  variables { update_variable(id: $id, body: {value: "found"}) } }"""
TAG_ALL = """mutation {
  _query { variables { read_variables @where(field: "name", contains: "ours")
    @where(field: "tags", eq: "stale") { id @export(as: "id") } } }
  variables { update_variable(id: $id, body: {tags: ["archived"]}) @each(in: $id, max: 30) } }"""


def steps_leave_the_state_that_plain_http_does(prefect):
    def post(path, **body):
        return prefect.http.post(f"/api/{path}", json=body).raise_for_status().json()

    def variables(kind):
        pages = (post("variables/filter", offset=offset, limit=200) for offset in (0, 200, 400))
        return [one for page in pages for one in page if one["name"].startswith(kind)]

    def state_of(kind):
        of_flow = {"flows": {"name": {"any_": [kind]}}}
        made = [
            one["name"] for path in ("deployments", "flow_runs") for one in post(f"{path}/filter", **of_flow)
        ]
        return made, [(one["name"][4:], one["value"], one["tags"]) for one in variables(kind)]

    # A page holds 200, and the twins come last. So the rows of "ours" lie on two pages.
    for kind, numbers in (("ours", range(210)), ("twin", [*range(0, 210, 10), 209])):
        for number in numbers:
            post(
                "variables/",
                name=f"{kind}_{number:03}",
                value=number,
                tags=["new" if number % 10 else "stale"],
            )
    for document in (CREATE_AND_USE, FIND_AND_UPDATE, TAG_ALL):
        assert "errors" not in (answer := prefect.graphql(document)), answer["errors"]

    flow = post("flows/", name="twin")["id"]
    post("deployments/", name="nightly", flow_id=flow)
    post("flow_runs/", name="first", flow_id=flow)
    for one in variables("twin"):
        change = {"tags": ["archived"]} if "stale" in one["tags"] else {"value": "found"}
        prefect.http.patch(f"/api/variables/{one['id']}", json=change).raise_for_status()
    (made, ours), twin = state_of("ours"), state_of("twin")
    assert (made, [row for row in ours if row[1:] != (int(row[0][1:]), ["new"])]) == twin
    assert made == ["nightly", "first"] and len(ours) == 210
