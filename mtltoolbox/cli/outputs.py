"""Where results go: standard output, or files that are checked before any work is done."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import typer


def print_json(value: Any) -> None:
    from mtltoolbox.plain import plain_data

    typer.echo(json.dumps(plain_data(value), indent=2))


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path] | None) -> None:
    """Refuse a file that cannot be written, or whose writing would destroy an input or another result."""
    from mtltoolbox.data.files.atomic import check_writable

    taken = {path.resolve() for path in inputs or ()}
    for path in filter(None, outputs):
        target = path.resolve()
        if target in taken:
            raise ValueError(f"Cannot write {path}: this command reads or writes it already. Choose another name.")
        if target.is_dir():
            raise ValueError(f"Cannot write {path}: it is a folder.")
        if path.is_file() or not path.exists():
            check_writable(path)
        taken.add(target)


def check_suffix(path: Path, suffixes: Collection[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"Cannot write {path}: the name must end in {', '.join(suffixes)}.")
