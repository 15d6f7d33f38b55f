"""The `heldout` command. Each subcommand imports its own code, so none pays for another's."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from heldout import progress
from heldout.core.task import TASKS
from heldout.errors import HeldoutError, is_from_user_code, stop_on_windows


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    stop_on_windows()
    progress.turn_on()
    try:
        status: int = options.pop("run")(**options)
    except (HeldoutError, OSError) as error:
        if is_from_user_code(error):
            raise
        print(f"Error: {error}", file=sys.stderr)
        return 1
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="heldout", description="Tools around a heldout study. `snakemake` runs the study."
    )
    parser.add_argument("--version", action="version", version=version("heldout"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary, add_options in (
        ("init", "Write a study for a table, or for images, into this folder.", _init_options),
        ("ensemble", "Average and score prediction files from any tool.", _ensemble_options),
        ("predict", "Apply a study's frozen ensemble to new rows.", _predict_options),
        ("status", "Say what is current, what would run, and the looks so far.", _status_options),
        ("tries", "List the tries so far, and what each one changed.", _tries_options),
        ("export", "Write the final model, with a model card.", _export_options),
        ("verify", "Check a study's recorded hashes, and recompute its metrics.", _verify_options),
        ("compare", "Set several studies' scores side by side, and rank them.", _compare_options),
    ):
        add_options(commands.add_parser(name, help=summary, description=summary))
    return parser


def _init_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_init)
    parser.add_argument(
        "table",
        type=Path,
        help="CSV, TSV, Parquet, xlsx, Stata, SPSS or SAS; or a folder of images, sorted by class",
    )
    parser.add_argument("--target", metavar="COLUMN", help="what to predict; a folder needs none")
    parser.add_argument(
        "--event", metavar="COLUMN", help="if the target is a time: 1 for an event, 0 if censored"
    )
    parser.add_argument(
        "--validate",
        nargs="+",
        metavar="COLUMN",
        help="train nothing, and test these risks or predictions; the first is the headline",
    )
    parser.add_argument(
        "--effort",
        type=str.lower,
        choices=["quick", "standard", "thorough"],
        default="standard",
        help="how much time to spend on a better model (default: standard)",
    )
    _reading_keys(parser)
    add = parser.add_argument_group(
        "in place of a guess", 'For no such column, give "".'
    ).add_argument
    add("--task", type=str.lower, choices=TASKS)
    add("--positive", metavar="CLASS", help="the class, or the event, that a probability is about")
    add(
        "--horizon",
        type=float,
        metavar="TIME",
        help="with --event: the time to predict the risk by",
    )
    add("--competing", nargs="+", metavar="CODE", help="with --event: events that preclude it")
    add("--weight", metavar="COLUMN", help="how many of the population each row stands for")
    add("--id", metavar="COLUMN", help="names each row")
    add("--smiles", metavar="COLUMN", help="holds molecules")
    add("--text", nargs="*", metavar="COLUMN", help="hold free text")
    add("--images", nargs="*", metavar="COLUMN", help="hold paths to images")
    add("--exclude", nargs="*", metavar="COLUMN", help="not to learn from")
    add("--group", metavar="COLUMN", help="such as the patient, whose rows stay together")
    add("--time", metavar="COLUMN", help="split by this time")
    add("--gap", metavar="DURATION", help="with --time: how long until a label is known")
    add("--method", choices=["random", "scaffold"], help="of the split")


def _init(table: Path, read: Sequence[str], effort: Any, **flags: Any) -> int:
    from heldout.config.flags import dialect_from, pointing_to_the_flag
    from heldout.init import write_study

    dialect = dialect_from(read)
    with pointing_to_the_flag():
        study = write_study(Path(), table, dialect, effort, flags, {})
    first, final = "trains, and scores the validation rows", "opens the test set"
    if flags["validate"]:
        first, final = "reads and checks the table, and shows no score", "scores every row"
    print(
        f"{study.account()}\n\nNext:\n"
        f"  snakemake --cores 2         {first}\n"
        f"  snakemake --cores 2 final   {final}, once every choice is made"
    )
    return 0


def _ensemble_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_ensemble)
    add = parser.add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add("--predictions", **several, type=Path, required=True, metavar="FILE", help="CSV or Parquet")
    add("--output", type=Path, required=True, metavar="FILE", help="a .csv or .parquet file")
    add("--weights", **several, type=float, metavar="W", help="one per file (default: equal)")

    add = parser.add_argument_group("scoring").add_argument
    add("--labels", type=Path, metavar="FILE", help="a table with sample_id and label")
    add("--report", type=Path, metavar="FILE", help="write the scores as in metrics.json")
    add("--threshold", type=float, metavar="T", help="of a binary decision (default: 0.5)")
    add("--bootstrap", type=int, metavar="N", help="resamples; 0 for none (default: 2000)")

    add = parser.add_argument_group("other tools' files").add_argument
    add("--id-column", **several, metavar="NAME", help="one for all files, or one per file")
    add("--value-column", **several, metavar="NAME", help="likewise; multiclass: the prefix")
    add("--label-column", metavar="NAME", help="in the labels (default: label)")
    add("--group-column", metavar="NAME", help="in the labels: rows to resample together")
    add("--weight-column", metavar="NAME", help="in the labels: how many each row stands for")
    add("--task", type=str.lower, choices=TASKS)
    add("--positive", metavar="CLASS", help="the class that a binary probability is about")
    _reading_keys(parser)


def _ensemble(**options: object) -> int:
    from heldout.cli.ensemble import Request, run

    print(run(Request.model_validate(options)))
    return 0


def _predict_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_predict)
    add = parser.add_argument
    add("table", type=Path, help="rows with the study's columns, or a folder of images; no labels")
    add("--output", type=Path, required=True, metavar="FILE", help="a .csv or .parquet file")
    add("--device", choices=["auto", "cpu", "cuda"], default="auto")
    _reading_keys(parser)
    _study_folder(parser)


def _predict(**options: Any) -> int:
    from heldout.cli.predict import run

    print(run(**options))
    return 0


def _status_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_status)
    _study_folder(parser)
    parser.add_argument("--configfile", type=Path, metavar="FILE", help="if not its config.yaml")


def _status(directory: Path, configfile: Path | None) -> int:
    from heldout.cli.status import status

    print(status(directory, configfile))
    return 0


def _tries_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_tries)
    _study_folder(parser)


def _tries(directory: Path) -> int:
    from heldout.cli.tries import run

    print(run(directory))
    return 0


def _export_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_export)
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="a new folder")
    parser.add_argument(
        "--model", metavar="NAME", help="one model alone; a glm or an equation gets a calculator"
    )
    parser.add_argument(
        "--allow-training-rows",
        action="store_true",
        help="export a model that keeps training rows, as nearest neighbours do",
    )
    _study_folder(parser)


def _export(**options: Any) -> int:
    from heldout.study.export import run

    print(run(**options))
    return 0


def _verify_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_verify)
    _study_folder(parser)


def _verify(directory: Path) -> int:
    from heldout.study.verify import verify

    verdict = verify(directory)
    print(verdict)
    return 1 if verdict.problems else 0


def _compare_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_compare)
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="STUDY", help="a study's folder")
    add("--output", type=Path, required=True, metavar="DIR", help="for the tables and the page")
    hint = "which scores (default: test if all have them, validation if none has)"
    add("--set", dest="rows", choices=["validation", "test"], help=hint)
    add("--allow-stale", action="store_true", help="show stale scores too, marked as stale")


def _compare(output: Path, **options: Any) -> int:
    from heldout.compare import PAGE, RANKS, SCORES, compare
    from heldout.compare.page import as_text

    board = compare(output=output, **options)
    print(f"{as_text(board)}\n\nPage: {output / PAGE}\nTables: {output / SCORES}, {output / RANKS}")
    return 1 if board.left_out else 0


def _reading_keys(parser: argparse.ArgumentParser) -> None:
    hint = "how the file is written, such as encoding=cp1252 or decimal=,"
    parser.add_argument("--read", action="append", default=[], metavar="KEY=VALUE", help=hint)


def _study_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-d", "--directory", type=Path, default=Path(), help="the study (default: this folder)"
    )
