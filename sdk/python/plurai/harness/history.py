"""Telling this turn's messages from earlier ones. A harness may return the whole history, part of it, or none."""

from plurai.harness.messages import ChatMessage


class History:
    def __init__(self) -> None:
        self._previous: list[tuple[str, str]] = []
        self._seen: set[tuple[str, str]] = set()

    def new_in(self, messages: list[ChatMessage], user_text: str | None) -> list[ChatMessage]:
        """`user_text` is what the user added to the conversation in this turn, if anything."""
        current = [(message.role, message.text) for message in messages]
        repeated = self._overlap(current)
        # The same list again is either an unchanged history, or the same exchange once more.
        is_unchanged = user_text is None and any(role == "user" for role, _ in current)
        if repeated == len(current) and not is_unchanged:
            repeated = 0
        fresh = [message for message in messages[repeated:] if (message.id, message.text) not in self._seen]
        self._previous = current
        self._seen.update((message.id, message.text) for message in messages if message.id)
        return fresh if user_text is None else fresh[_after_user_message(fresh, user_text) :]

    def _overlap(self, current: list[tuple[str, str]]) -> int:
        """How many messages at the start of this list ended the previous one."""
        lengths = range(min(len(current), len(self._previous)), 0, -1)
        return next((length for length in lengths if self._previous[-length:] == current[:length]), 0)


def _after_user_message(messages: list[ChatMessage], text: str) -> int:
    """An agent may put the user's words in a template, and add messages of its own in the user's role."""
    users = [(index, message.text) for index, message in enumerate(messages) if message.role == "user"]
    ranked = [(said == text, text in said, index + 1) for index, said in users]
    return max(ranked)[-1] if ranked else 0
