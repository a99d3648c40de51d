"""Studies as TOML files: the user's own, and the presets that ship with the package."""

import os
from pathlib import Path
from typing import Any

from gpubench.errors import InputError
from gpubench.study.values import as_list

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}


def preset_table() -> str:
    """A line for each preset, with its description."""
    width = max(map(len, PRESETS))
    return "\n".join(
        f"  {name:{width}}  {_read_toml(path)['description']}" for name, path in PRESETS.items()
    )


def study_fields(name: str, overrides: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `Study` for a preset or file, where `overrides` win in every table."""
    path = PRESETS.get(name, Path(name))
    if not path.is_file():
        raise InputError(
            f"{name!r} is neither a study file nor a preset. The presets are: {', '.join(PRESETS)}."
        )
    fields = _locate_files(_read_toml(path), path.parent)
    if not fields.keys() - {"name", "description"} and not overrides:
        raise InputError(
            f'the study {path} sets nothing to measure. Give it at least data = "FILE", or start '
            "from `gpubench preset quickstart`."
        )
    tables = fields.get("grid")
    if isinstance(tables, list) and all(isinstance(table, dict) for table in tables):
        kept = [{key: table[key] for key in table if key not in overrides} for table in tables]
        fields["grid"] = [_locate_files(table, path.parent) for table in kept]
    return {"name": path.stem} | fields | overrides


def _read_toml(path: Path) -> dict[str, Any]:
    import tomllib  # not at the start of every command

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot read the study {path}: {error}. "
            "A study is a TOML file in UTF-8; a data file goes after --data."
        ) from None


def _locate_files(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Prefer a file beside the study, so that a study runs from any directory."""

    def locate(value: Any, key: str) -> Any:
        if isinstance(value, list):
            return [locate(item, key) for item in value]
        if not isinstance(value, str):
            return value
        file = value.rpartition(":")[0] if key == "backend" else value
        # A bare name that is a folder, such as wine, still means the bundled set.
        is_there = (folder / file).is_file() or (Path(file).suffix and (folder / file).is_dir())
        if not is_there:
            return value
        located = str(folder / value)
        # Path drops a leading ./, without which a file could be taken for a bundled set.
        return located if os.sep in located or Path(file).suffix else f"./{located}"

    if isinstance(table.get("backend"), str):
        table = table | {"backend": as_list(table["backend"])}
    keys = table.keys() & {"data", "test_data", "backend"}
    return table | {key: locate(table[key], key) for key in keys}
