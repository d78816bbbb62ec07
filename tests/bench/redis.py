"""The run's throwaway Redis."""

from .processes import output


def flush(url: str) -> None:
    output(["redis-cli", "-e", "-u", url, "flushall", "sync"])


def info(url: str) -> dict[str, str]:
    lines = output(["redis-cli", "-e", "-u", url, "info"]).splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)
