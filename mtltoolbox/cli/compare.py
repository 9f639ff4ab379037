"""`mtl compare`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from mtltoolbox.cli.messages import say
from mtltoolbox.cli.options import AsJson, DataOptions, Folds, Jobs, Loss, Seed, takes_data
from mtltoolbox.cli.outputs import check_outputs, check_suffix, print_json

#: The result's method for each kind of file.
_EXPORTS = {".csv": "to_csv", ".md": "to_markdown", ".tex": "to_latex"}


class HoldOut(StrEnum):
    rows = "rows"
    tasks = "tasks"


@takes_data
def compare(
    data: DataOptions,
    methods: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,...", help="Names, such as l21,l1q:q=3, or 'all'. The baselines are always added."),
    ] = None,
    loss: Loss = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="By default rmse, nmse or auc.")] = None,
    n_splits: Annotated[int, typer.Option(metavar="N", min=1, help="The number of random splits.")] = 10,
    test_size: Annotated[float, typer.Option(metavar="SHARE", help="The share that each split holds out.")] = 0.3,
    hold_out: Annotated[HoldOut, typer.Option(help="Score on new rows, or on whole new tasks.")] = HoldOut.rows,
    cv: Folds = None,
    seed: Seed = 0,
    n_jobs: Jobs = -1,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Keep finished fits here, so that the same command resumes.")
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the winner, fitted on all rows.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML page with pictures.")] = None,
    export: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Write the table as .csv, .md or .tex. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Rank methods on the same splits of your data."""
    from rich.console import Console

    from mtltoolbox import comparison, persistence
    from mtltoolbox.cli.job import read_settings

    for path in export or ():
        check_suffix(path, _EXPORTS)
    check_outputs([save, report, *(export or ())], data.files)
    job = data.load(loss)
    result = comparison.compare(
        ",".join(methods) if methods else None,
        **job.arguments,
        task=job.task,
        columns=job.columns,
        kind=job.kind,
        metric=metric,
        n_splits=n_splits,
        test_size=test_size,
        hold_out=hold_out.value,
        random_state=seed,
        n_jobs=n_jobs,
        checkpoint=checkpoint,
        **read_settings(loss=loss, cv=cv),
    )
    if as_json:
        print_json(result.to_dict())
    else:
        Console().print(result)
    for path in export or ():
        getattr(result, _EXPORTS[path.suffix.lower()])(path)
        say(f"Wrote {path}.")
    if save:
        persistence.save(result.best_estimator, save, reading=job.reading)
        say(f"Saved {result.best_method}, fitted on all rows, as {save}.")
    if report:
        result.to_html(report)
        say(f"Wrote {report}.")
