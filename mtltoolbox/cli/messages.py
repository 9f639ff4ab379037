"""What the commands say beside their results. All of it goes to standard error."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

from mtltoolbox.text import printable

#: The library's advice is about Python arguments; here it has to be about flags.
_AS_FLAGS = {
    r"(?:the option )?`(task|categorical|numeric|drop|missing|names|encoding|delimiter|decimal|sheet)`": r"--\1",
    r"(?:columns=)?Columns\((drop|categorical|missing)=\[(.+?)\]\)": r"--\1 \2",
    r"Fill them, or fit with columns=Columns\(impute=True\)": "Fill them: this model was fitted without imputation",
    r"\bSet unknown_task='population'": "Give --unknown-task population",
    r"hold_out='tasks'": "--hold-out tasks",
    r"\b(task|metric|kind|groups)=(?=[ ,.])": r"--\1",
    r"(?<!['\w])test_size(?!['\w])": "--test-size",
    r"(?<!['\w])n_splits(?!['\w])": "--n-splits",
    r"(?<!['\w])sample_weight(?!['\w])": "--weights",
    r"\b[Uu]se a regressor": "Give --kind regression",
}


def say(text: object) -> None:
    typer.echo(printable(text), err=True)


def in_flags(message: object) -> str:
    text = str(message)
    for pattern, flag in _AS_FLAGS.items():
        text = re.sub(pattern, flag, text)
    return text


@contextmanager
def reporting(show_traceback: bool) -> Iterator[None]:
    """Show each warning once, as a line of text, and end a user's mistake with one message and the exit code 1."""
    shown = set()

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            say(f"Warning: {in_flags(message)}")

    with warnings.catch_warnings():
        warnings.showwarning = show_warning
        try:
            yield
        except (ValueError, TypeError, OSError, MemoryError) as error:
            if show_traceback or isinstance(error, BrokenPipeError):
                raise
            say(f"Error: {in_flags(error) or type(error).__name__}")
            raise typer.Exit(1) from error
