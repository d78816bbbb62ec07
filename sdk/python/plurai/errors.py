"""The two ways in which a tool call can fail."""


class ToolError(Exception):
    """A tool's own refusal, such as "invoice not found": what an agent should see."""

    def __init__(self, code: str, message: str) -> None:
        # Pickling and copying rebuild an exception from its `args`.
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class ServiceError(Exception):
    """A failure of the service or of a handler, which is never the agent's fault.

    `status` is the HTTP status, if there was an answer.
    """

    def __init__(self, code: str, message: str, hint: str | None = None, status: int | None = None) -> None:
        super().__init__(code, message, hint, status)
        self.code = code
        self.message = message
        self.hint = hint
        self.status = status

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message
