"""A support desk that follows rules, so that it needs no model. Its real tools cannot work here."""

import os
import re
import sqlite3
from dataclasses import dataclass
from typing import Literal

USER_ID = re.compile(r"\b\w+_\d+\b")


@dataclass
class User:
    id: str
    plan: Literal["free", "pro"]


def get_user(user_id: str) -> User:
    """Fetch a user's account."""
    database = sqlite3.connect(os.environ["DESK_DATABASE"])
    return User(*database.execute("SELECT * FROM users WHERE id = ?", [user_id]).fetchone())


def update_user(user_id: str, plan: Literal["free", "pro"]) -> User:
    """Change a user's plan."""
    with sqlite3.connect(os.environ["DESK_DATABASE"]) as database:
        database.execute("UPDATE users SET plan = ? WHERE id = ?", [plan, user_id])
    return User(user_id, plan)


class Desk:
    def __init__(self) -> None:
        self.request = ""

    def answer(self, message: str) -> str:
        """A message that names no user asks for the last request again."""
        if USER_ID.search(message):
            self.request = message
        if not (user := USER_ID.search(self.request)):
            return "Which user?"
        if plan := re.search(r"\b(free|pro)\b", self.request):
            result = update_user(user[0], "pro" if plan[0] == "pro" else "free")
        else:
            result = get_user(user[0])
        return f"Done: {result}" if isinstance(result, User) else f"Sorry, I could not. {result}"
