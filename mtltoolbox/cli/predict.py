"""`mtl predict`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from mtltoolbox.cli.messages import say
from mtltoolbox.cli.options import Decimal, Delimiter, Encoding, Missing, ModelPath, Names, Sheet, entries
from mtltoolbox.cli.outputs import check_outputs


class UnknownTask(StrEnum):
    error = "error"
    population = "population"


def predict(
    model: ModelPath,
    files: Annotated[list[Path], typer.Argument(help="New rows. They are read as the fitted files were.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="A .csv, .tsv or .parquet file; else standard output."),
    ] = None,
    keep: Annotated[list[str] | None, entries("COLUMN", "Columns to copy to the output, such as an id.")] = None,
    task: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of task labels, if it is new.")] = None,
    as_task: Annotated[str | None, typer.Option(metavar="LABEL", help="The task that all rows belong to.")] = None,
    unknown_task: Annotated[
        UnknownTask | None, typer.Option(help="'population' predicts a new task from what the tasks share.")
    ] = None,
    missing: Missing = None,
    names: Names = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
) -> None:
    """Predict new rows with a saved model."""
    from mtltoolbox.cli.prediction import Predictor
    from mtltoolbox.data.files import ReadOptions, is_large, read_chunks, read_table, write_table
    from mtltoolbox.persistence import read_model_file

    check_outputs([output], [model, *files])
    if task and as_task:
        raise ValueError("Give --task or --as-task, not both.")
    saved = read_model_file(model)
    if unknown_task:
        saved.model.set_params(unknown_task=unknown_task.value)
    given = ReadOptions(
        task=task,
        labels=keep or (),
        missing=missing or (),
        names=names or saved.reading.get("names", ()),
        encoding=encoding or saved.reading.get("encoding", "utf-8"),
        delimiter=delimiter,
        decimal=decimal or saved.reading.get("decimal"),
        sheet=sheet,
    )
    predictor = Predictor(saved, files, given, as_task)
    reading = predictor.read_options()
    chunks = read_chunks(files, reading) if is_large(files) else [read_table(files, reading)]
    write_table(map(predictor.predict, chunks), output)
    predictor.say_what_was_assumed()
    if output:
        say(f"Wrote {predictor.n_rows:,} rows to {output}.")
