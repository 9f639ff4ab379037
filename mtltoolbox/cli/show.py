"""`mtl show`."""

from pathlib import Path
from typing import Annotated

import typer

from mtltoolbox.cli.messages import say
from mtltoolbox.cli.options import AsJson, ModelPath
from mtltoolbox.cli.outputs import check_outputs


def show(
    model: ModelPath,
    coefficients: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every coefficient to a .csv, .tsv or .parquet file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print a saved model's method, settings and structure."""
    from mtltoolbox.cli.description import coefficient_table, describe, print_description, structure
    from mtltoolbox.data.files import write_table
    from mtltoolbox.persistence import read_model_file

    check_outputs([coefficients], [model])
    saved = read_model_file(model)
    table = coefficient_table(saved.model)
    if coefficients:
        if table is None:
            raise ValueError("This model is not linear, so it has no coefficients.")
        write_table(table, coefficients)
        say(f"Wrote {coefficients}.")
    details = {
        "files": {name: value for name, value in saved.reading.items() if value},
        "structure": structure(saved.model),
        "coefficients": table,
    }
    print_description(describe(saved.model) | {"written_by": f"mtltoolbox {saved.written_by}"} | details, as_json)
