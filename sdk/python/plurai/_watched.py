"""Sessions whose handler failures are collected, whoever made the call and whatever became of the error."""

from .errors import ServiceError
from .session import Environment, Session


class WatchedEnvironment(Environment):
    def __init__(self, url: str, token: str | None = None) -> None:
        super().__init__(url, token)
        self._open: list[_WatchedSession] = []
        self._failures: list[str] = []

    def take_failures(self) -> list[str]:
        """Those since it was last asked."""
        for session in list(self._open):
            session.inspect()
        failures, self._failures = self._failures, []
        return failures

    def _session(self, url: str, token: str) -> Session:
        session = _WatchedSession(url, token, self)
        self._open.append(session)
        return session


class _WatchedSession(Session):
    """The service notes a failure on the session, so that is read before a reset or a deletion clears it."""

    def __init__(self, url: str, token: str, environment: WatchedEnvironment) -> None:
        super().__init__(url, token, workspace_token=environment.token)
        self._environment = environment
        self._noted: object = None

    def inspect(self) -> None:
        if self not in self._environment._open:
            return
        try:
            # Without `Mockyard-Seq`, as another client may have reset the session.
            failure = self._client.request("GET")["handler_failure"]
        except ServiceError as error:
            self._unwatch()
            if error.code != "not_found":
                self._environment._failures.append(f"the session could not be checked: {error}")
            return
        if failure and failure != self._noted:
            self._environment._failures.append(f"the handler of `{failure['tool']}` failed: {failure['message']}")
        self._noted = failure

    def reset(self) -> None:
        self.inspect()
        super().reset()
        self._noted = None

    def close(self) -> None:
        self.inspect()
        self._unwatch()
        super().close()

    def _unwatch(self) -> None:
        if self in self._environment._open:
            self._environment._open.remove(self)

    def _session(self, url: str, token: str) -> Session:
        return self._environment._session(url, token)
