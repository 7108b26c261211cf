"""Options that stand in `[tool.glassnet]` of the working folder's pyproject.toml."""

import tomllib
from pathlib import Path
from typing import Any

import typer

from glassnet.core.errors import InputError, as_input_error, closest
from glassnet.core.progress import note

SHARING = ("repair", "label", "evaluate", "predict", "explain")  # they take those of the audit's options that fit
OWN = ("out", "json", "thorough", "new", "labels")  # these would change what another command does
ARGUMENTS: list[str] = []  # of the running command, as typed
CONFIGURED: dict[str, Any] = {}  # the options that it has from the file


def defaults(group: Any, name: str) -> dict[str, Any]:
    """For one command: the audit's options at the top of the table, and then those of a table with its own name."""
    if not (file := Path("pyproject.toml")).is_file() or "glassnet" not in file.read_text("utf-8", "replace"):
        return {}
    with as_input_error(f"Cannot read '{file}'", "Correct it.", ValueError):
        table = tomllib.loads(file.read_text("utf-8-sig")).get("tool", {}).get("glassnet", {})
    top = _checked(
        group, "audit", {k: v for k, v in table.items() if not (k in group.commands and isinstance(v, dict))}
    )
    fitting = {
        k: v
        for k, v in top.items()
        if k in _options(group, name) and k not in OWN and (name, k) != ("explain", "target")
    }
    given = (top if name == "audit" else fitting if name in SHARING else {}) | _checked(
        group, name, table.get(name, {})
    )
    if given:
        note(f"From {file}: {', '.join(given)}.")
    CONFIGURED.update(_default(_options(group, name)[key], key, value) for key, value in given.items())
    return CONFIGURED


def _options(group: Any, name: str) -> dict[str, Any]:
    parameters = group.commands[name].params
    return {flag[2:]: each for each in parameters for flag in (*each.opts, *each.secondary_opts) if flag[:2] == "--"}


def _checked(group: Any, name: str, table: dict[str, Any]) -> dict[str, Any]:
    known, given = _options(group, name), {key.replace("_", "-"): value for key, value in table.items()}
    for key in given.keys() - known.keys():
        raise InputError(f"[tool.glassnet] has {key!r}, which is no option of {name}.{closest(key, known)} Correct it.")
    return given


def _default(option: Any, key: str, value: Any) -> tuple[str, Any]:
    if option.is_flag:
        if not isinstance(value, bool):
            raise typer.BadParameter(f"[tool.glassnet] has {value!r} for {key}. Give true or false.")
        return option.name, value != (f"--{key}" in option.secondary_opts)
    listed = (
        [f"{k}={v}" for k, v in value.items()]
        if isinstance(value, dict)
        else value
        if isinstance(value, list)
        else [value]
    )
    return option.name, list(map(str, listed)) if option.multiple else ",".join(map(str, listed))
