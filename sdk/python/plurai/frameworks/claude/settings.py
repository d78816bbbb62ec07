"""What a CLI process is started with, so that it runs hooks and leaves nothing for the next attempt."""

import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions

from plurai import backend
from plurai.driving import attempt
from plurai.problem import HarnessError

#: The CLI's modes that skip hooks: each flag, and the variable that does the same.
_HOOKLESS = {"bare": "CLAUDE_CODE_SIMPLE", "safe-mode": "CLAUDE_CODE_SAFE_MODE"}


def contained(options: ClaudeAgentOptions) -> ClaudeAgentOptions:
    for flag, variable in _HOOKLESS.items():
        if flag in options.extra_args or {**os.environ, **options.env}.get(variable, "") not in ("", "0", "false"):
            message = f"with --{flag} or {variable}, the Claude CLI skips the hook that checks each tool"
            backend.stop(HarnessError("not_intercepted", message, "Run the agent without it."))
    # A settings file can set those variables too, and this option outranks the project's files.
    settings = read_json(options.settings, options) if options.settings else {}
    settings["env"] = {**settings.get("env", {}), **dict.fromkeys(_HOOKLESS.values(), "0")}
    folder = attempt.keep(__name__, _folder)
    env = {"CLAUDE_CONFIG_DIR": folder, "CLAUDE_CODE_TMPDIR": folder, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    return replace(options, settings=json.dumps(settings), env={**options.env, **env})


def read_json(given: str | Path, options: ClaudeAgentOptions) -> dict[str, Any]:
    """An option that is either JSON, or the path of a file of it."""
    is_inline = str(given).lstrip().startswith("{")
    return dict(json.loads(str(given) if is_inline else Path(options.cwd or ".", given).read_text()))


def _folder() -> str:
    """For the CLI's sessions and memories."""
    folder = tempfile.TemporaryDirectory(prefix="mockyard-", dir=attempt.scratch, ignore_cleanup_errors=True)
    attempt.at_end(folder.cleanup)
    return folder.name
