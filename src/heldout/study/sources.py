"""The code that decides a job's result: the modules that its script, task and model import."""

import fnmatch
import re
from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from heldout.config.kinds import KINDS
from heldout.storage.files import digest, sha256

_PACKAGE = Path(__file__).parents[1]
# The workflow only runs jobs, and the registry only names the class that counts in its place.
_UNCOUNTED = ("heldout.workflow", "heldout.config.kinds")
# A task's methods also import its figures and its loss, which few jobs ask it for.
_ON_DEMAND = ("heldout*.figures*", "heldout.training*", "torch*")
_TEMPLATES = (".html", ".css", ".js")
# Parsing every module would take each run half a second. A test holds this to Python's parser.
_OUTLINE = re.compile(
    r"^(?:class |def |if (?=TYPE_CHECKING:)|(?=(?:if|with|for|try)\b))(?P<top>(?<= )\w+|)"
    r"|^(?P<indent> *)(?:from|import) (?P<module>[\w.]+)"
    r"(?: import (?P<names>\([^)]*\)|[\w, ]+)|(?: as \w+)?(?=$|  #))",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Sources:
    modules: tuple[str, ...]
    """heldout's own, and those that they import from libraries."""
    digest: str

    @property
    def own_modules(self) -> list[str]:
        return list(filter(_file_of, self.modules))


@cache
def sources_of(
    script: Path,
    task: type,
    fitted: tuple[type, ...] = (),
    described: tuple[type, ...] = (),
    optional: tuple[str, ...] = (),
) -> Sources:
    """The job trains or predicts with the kinds of model in `fitted`, and only names `described`.

    An import inside a function counts too, unless the job has no use for it, as for the `optional`
    modules.
    """
    idle = {*KINDS.values(), *_with_bases(described)} - _with_bases(fitted)
    unused = list(optional)
    roots = [name for name, _ in _imports_of(script)]
    own = _follow([*roots, *(kind.__module__ for kind in (*fitted, *described))], idle, unused)
    unused += [pattern for pattern in _ON_DEMAND if not fnmatch.filter(own, pattern)]
    modules = sorted(own | _follow([task.__module__], idle, unused))
    hashes = {name: _hashes_of(path) for name in modules if (path := _file_of(name))}
    classes = sorted(_with_bases((task, *fitted)))
    return Sources(tuple(modules), digest([_hashes_of(script), hashes, classes]))


def _with_bases(classes: Iterable[type]) -> set[str]:
    return {f"{base.__module__}:{base.__name__}" for each in classes for base in each.__mro__}


def _follow(roots: list[str], idle: Set[str], unused: list[str]) -> set[str]:
    """Leave out what `idle` classes import, and what a function imports if it is `unused`."""
    found, queue = set(), list(roots)
    for name in queue:
        if name in found or name.startswith(_UNCOUNTED):
            continue
        found.add(name)
        if path := _file_of(name):
            queue.append(name.rpartition(".")[0] or name)
            for module, within in _imports_of(path):
                is_unused = within and any(fnmatch.fnmatch(module, each) for each in unused)
                if not (is_unused or f"{name}:{within}" in idle):
                    queue.append(module)
    return found


@cache
def _imports_of(path: Path) -> list[tuple[str, str]]:
    """Return each imported module, with the name of any class or function that imports it."""
    found, top = [], ""
    for line in _OUTLINE.finditer(path.read_text(encoding="utf-8")):
        if line["top"] is not None:
            top = line["top"]
        elif line["indent"] and top == "TYPE_CHECKING":
            continue
        else:
            names = (f"{line['module']}.{name}" for name in re.findall(r"\w+", line["names"] or ""))
            within = top if line["indent"] else ""
            found += [(name, within) for name in (line["module"], *filter(_file_of, names))]
    return found


@cache
def _file_of(module: str) -> Path | None:
    package, *inner = module.split(".")
    if package != "heldout":
        return None
    path = _PACKAGE.joinpath(*inner)
    return next(filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py"))), None)


@cache
def _hashes_of(path: Path) -> list[str]:
    """The templates that a package fills in count as its code."""
    beside = sorted(path.parent.iterdir()) if path.name == "__init__.py" else []
    return [sha256(file) for file in (path, *(f for f in beside if f.suffix in _TEMPLATES))]
