"""τ-bench retail with Starlark handlers, as in the `calls` section."""

from ..client import Request
from ..contenders.mockyard import Mockyard
from ..retail import mix, read_world
from ..service import Service

NOTE = "τ-bench retail with Starlark handlers, 3 reads to 1 write, on PostgreSQL and Redis."


def deploy(service: Service) -> tuple[Mockyard, list[Request]]:
    ours = Mockyard(service)
    return ours, [ours.request(call) for call in mix(read_world(service.settings.retail), service.settings.seed)]
