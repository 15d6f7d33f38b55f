"""The code that decides a job's result: the definitions that its script can reach.

Names are followed through imports. A method counts once its class is reached and some reached
code uses an attribute of its name. So a new metric or a reworded message is no part of training.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import heldout
from heldout.storage.files import digest, sha256
from heldout.study.definitions import Definitions, definitions_in

_PACKAGE = Path(heldout.__file__).parent
_SCRIPT = "script"
# A class with any other base from a library may have its methods called by that library.
_PASSIVE_BASES = {"BaseModel", "NamedTuple", "Protocol"}


@dataclass(frozen=True)
class Sources:
    definitions: frozenset[str]
    """Each as "module:name" or "module:Class.member"."""
    modules: tuple[str, ...]
    """Those that hold them, and those that they use from libraries."""
    digest: str


@cache
def sources_of(script: Path, roots: tuple[str, ...] = (), skipped: tuple[str, ...] = ()) -> Sources:
    """Follow a script, and `roots` that it finds by name, but not into what starts as `skipped`."""
    reached: dict[str, object] = {}
    attributes: set[str] = set()
    waiting: dict[str, list[str]] = defaultdict(list)

    def inside(module: str) -> Definitions:
        return definitions_in(script if module == _SCRIPT else _file_of(module))

    queue = [*(f"{_SCRIPT}:{name}" for name in inside(_SCRIPT)), *roots]
    for key in queue:
        module, _, name = key.partition(":")
        if key in reached or key.startswith(("heldout.workflow", *skipped)):
            continue
        if module != _SCRIPT and module.partition(".")[0] != "heldout":
            reached[key] = None
            continue
        definitions = inside(module)
        if name not in definitions:  # It is passed on from another module.
            reached[key] = definitions[""].imports[name]
            queue.append(definitions[""].imports[name])
            continue

        found = definitions[name]
        known = definitions[""].imports | {n: f"{module}:{n}" for n in definitions} | found.imports
        used = [known[each] for each in found.names if each in known]
        reached[key] = found.digest, used, _templates(module) if not name else None
        queue += [f"{module}:", *used]
        for attribute in set(found.attributes) - attributes:
            attributes.add(attribute)
            queue += waiting.pop(attribute, [])
        for member in _members(definitions, name):
            is_used = member in attributes or (module != _SCRIPT and _is_driven(key))
            (queue if is_used else waiting[member]).append(f"{key}.{member}")

    modules = {key.partition(":")[0] for key in reached} - {_SCRIPT}
    return Sources(frozenset(reached), tuple(sorted(modules)), digest(reached))


def _members(definitions: Definitions, name: str) -> Iterator[str]:
    return (each.partition(".")[2] for each in definitions if each.startswith(f"{name}."))


@cache
def _is_driven(key: str) -> bool:
    """Say whether a library calls a class's methods, as torch calls `forward`."""
    module, _, name = key.partition(":")
    if module.partition(".")[0] != "heldout":
        return name not in _PASSIVE_BASES
    definitions = definitions_in(_file_of(module))
    imports = definitions[""].imports
    if name not in definitions:
        return name not in imports or _is_driven(imports[name])
    return any(_is_driven(f"{module}:{base}") for base in definitions[name].bases)


@cache
def _file_of(module: str) -> Path:
    path = _PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def _templates(module: str) -> list[str]:
    """Return the hashes of the files that a package fills in, which count as its code."""
    if module == _SCRIPT or _file_of(module).name != "__init__.py":
        return []
    files = sorted(_file_of(module).parent.iterdir())
    return [sha256(path) for path in files if path.suffix in (".html", ".css", ".js")]
