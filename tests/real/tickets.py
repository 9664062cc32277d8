"""A help desk whose tickets name a Gitea issue and a Gitea user."""

from fastapi import FastAPI
from pydantic import BaseModel


class NewTicket(BaseModel):
    owner: str
    repo: str
    issue_number: int
    reporter_username: str


class Ticket(NewTicket):
    id: int


app = FastAPI(title="Help desk")
tickets = [
    Ticket(id=number, owner="ada", repo="tracker", issue_number=3 * number, reporter_username=user)
    for number, user in enumerate(("bo", "cy", "bo"), 1)
]


@app.get("/tickets", tags=["tickets"])
def list_tickets() -> list[Ticket]:
    return tickets


@app.post("/tickets", tags=["tickets"])
def add_ticket(new: NewTicket) -> Ticket:
    tickets.append(Ticket(id=len(tickets) + 1, **new.model_dump()))
    return tickets[-1]
