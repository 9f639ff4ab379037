"""`mtl verify`"""

import json
from collections import Counter
from dataclasses import asdict
from typing import Annotated

import typer

from mtltoolbox.cli.options import AsJson, DataOptions, Loss, takes_data
from mtltoolbox.text import printable


@takes_data
def verify(
    data: DataOptions,
    method: Annotated[
        list[str] | None,
        typer.Option(
            "--method",
            "--methods",
            metavar="NAME",
            help="With data: a method, such as l21 or l1q:q=3. Without: a loss, regularizer or solver. Repeatable.",
        ),
    ] = None,
    loss: Loss = None,
    solver: Annotated[str | None, typer.Option(metavar="NAME", help="The solver to verify. By default auto.")] = None,
    alpha: Annotated[
        list[float] | None, typer.Option(metavar="X", min=0, help="A strength, in place of a path. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check methods against cvxpy on your data or, with no data, check all that is installed. Exits 1 on a failure."""
    from mtltoolbox.estimators.naming import split_methods

    methods = [each for text in method or () for each in split_methods(text)]
    if data.is_given:
        if not methods:
            raise ValueError("Say which method to verify on this data, as in --method l21.")
        passed = _verify_on_data(data, methods, {"loss": loss, "solver": solver}, alpha or None, as_json)
    elif alpha:
        raise ValueError("--alpha needs data: give a file or --dataset.")
    else:
        passed = _check_installed([name for name in (*methods, loss, solver) if name], as_json)
    if not passed:
        raise typer.Exit(1)


def _verify_on_data(
    data: DataOptions, methods: list[str], settings: dict[str, str | None], alphas: list[float] | None, as_json: bool
) -> bool:
    from mtltoolbox import verification

    job = data.load(settings["loss"])
    models = {method: job.estimator(method, **settings) for method in methods}
    results = {}
    for method, model in models.items():
        results[method] = verification.verify(model, alphas=alphas, **job.arguments)
        if not as_json:
            typer.echo(printable(f"{results[method]}\n"))
    if as_json:
        typer.echo(json.dumps({method: result.to_dict() for method, result in results.items()}, indent=2))
    return all(results.values())


def _check_installed(names: list[str], as_json: bool) -> bool:
    from mtltoolbox.testing import check_installed

    outcomes = []
    for outcome in check_installed(names):
        outcomes.append(outcome)
        if not as_json:
            status = "FAILED" if outcome.status == "failed" else outcome.status
            lines = [f"{status:<11}{outcome.kind:<12}{outcome.name}", *(f"    {each}" for each in outcome.remarks)]
            typer.echo(printable("\n".join(lines)))
    counts = Counter(outcome.status for outcome in outcomes)
    summary = f"\n{counts['passed']} passed, {counts['failed']} failed, {counts['unverified']} unverified"
    typer.echo(json.dumps([asdict(outcome) for outcome in outcomes], indent=2) if as_json else summary)
    return not counts["failed"]
