"""How often 95% intervals hold a known truth, and paired tests reject a true "no difference".

    OMP_NUM_THREADS=1 python benchmarks/coverage.py [NAME] [options]

The name is one_set, cross_validation, sites or tries. Without it, all of them run.
Options go to the simulation: see `one_set --help`.
"""

import sys
from importlib import import_module
from pathlib import Path

SIMULATIONS = ("one_set", "cross_validation", "sites", "tries")


def main(arguments: list[str]) -> None:
    if not arguments:
        names = SIMULATIONS
    elif arguments[0] in SIMULATIONS:
        names = arguments[:1]
    else:
        print(__doc__)
        sys.exit(0 if arguments[0] in ("-h", "--help") else 2)
    for name in names:
        import_module(f"benchmarks.simulations.{name}").main(arguments[1:])


if __name__ == "__main__":
    if not __package__:
        # A script's own folder comes first on the path, where this file would also hide the
        # package `coverage`.
        sys.path[0] = str(Path(__file__).resolve().parents[1])
    main(sys.argv[1:])
