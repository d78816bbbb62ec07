"""Finds `plurai_sim/` and the environment in use, by the command line's rules."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from .errors import ServiceError

FOLDER = "plurai_sim"
CONFIG = "plurai.config.yaml"
_ENV_ID = re.compile(r"""^env_id:[ \t]*["']?(?!null\b)([\w-]+)""", re.MULTILINE)


@dataclass(frozen=True)
class Project:
    #: `plurai_sim/` itself.
    path: Path
    #: The saved environment in use, if any has been saved.
    env: str | None

    @classmethod
    def find(cls, *starts: Path, env: str | None = None) -> "Project":
        """The nearest one at or above the first of `starts` that has any."""
        places = (place for start in starts for place in (start.resolve(), *start.resolve().parents))
        found = next((path for place in places for path in (place, place / FOLDER) if _is_project(path)), None)
        if found is None:
            raise _not_configured(f"there is no {FOLDER}/{CONFIG} in {starts[0]} or above it", "run `mockyard init`")
        if found.parent.parts[-2:] == (FOLDER, "envs"):
            found, env = found.parent.parent, env or found.name
        return cls(found, _choose(found, env))

    @property
    def folder(self) -> Path:
        """Where the config is."""
        return self.path / "envs" / self.env if self.env else self.path

    def env_id(self) -> str:
        manifest = self.folder / "plurai.env.yaml"
        if match := _ENV_ID.search(_read(manifest)):
            return match[1]
        raise _not_configured(f"{manifest} names no environment", "run `mockyard deploy`")


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def required_variable(name: str) -> str:
    if value := variable(name):
        return value
    raise _not_configured(f"{name} is not set", "`mockyard serve` starts a service, and prints its URL and token")


def mock_url(project: Project | None = None) -> str:
    """Where the service at `MOCKYARD_URL` has the project's environment."""
    service = required_variable("MOCKYARD_URL").rstrip("/")
    return f"{service}/mock/{(project or Project.find(Path.cwd())).env_id()}/"


def _is_project(path: Path) -> bool:
    return (path / CONFIG).is_file() or bool(_saved(path))


def _saved(path: Path) -> list[str]:
    return sorted(config.parent.name for config in path.glob(f"envs/*/{CONFIG}"))


def _choose(path: Path, env: str | None) -> str | None:
    saved = _saved(path)
    if env is not None:
        if env not in saved:
            raise _not_configured(f"there is no saved environment `{env}`", "`mockyard env list` shows them")
        return env
    if (active := _read(path / ".active-env").strip()) in saved:
        return active
    if len(saved) > 1:
        message = f"no environment is active, and there are several: {', '.join(saved)}"
        raise _not_configured(message, "run `mockyard env switch NAME`, or give pytest `--mockyard-env NAME`")
    return saved[0] if saved else None


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.is_file() else ""


def _not_configured(message: str, hint: str) -> ServiceError:
    return ServiceError("not_configured", message, hint)
