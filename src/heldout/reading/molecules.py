"""The column `data.smiles`, and what RDKit says about each molecule. Nothing here is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.core.arrays import Mask
from heldout.core.samples import DESCRIPTORS, FILE_ROW, FINGERPRINT, FINGERPRINT_BITS, SCAFFOLD
from heldout.core.schema import Finding
from heldout.errors import HeldoutError
from heldout.phrases import counted, only_if, quoted
from heldout.progress import shown
from heldout.reading.tables import Cells
from heldout.storage.layout import Layout

_LISTED = 20


try:
    from rdkit import Chem, RDLogger
    from rdkit.Chem import Descriptors, rdFingerprintGenerator
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
except ModuleNotFoundError:
    raise HeldoutError(
        "data.smiles needs RDKit, which is heldout's `chem` extra. Install it with "
        '`pip install ".[chem]"` in a clone of heldout, or with `pip install rdkit`.'
    ) from None

RDLogger.DisableLog("rdApp.*")
_FUNCTIONS: dict[str, Any] = dict(Descriptors.descList)
_MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=FINGERPRINT_BITS)


@dataclass(frozen=True)
class Described:
    columns: dict[str, pa.ChunkedArray]
    descriptors: list[str]


def canonical(smiles: pa.ChunkedArray) -> pa.ChunkedArray:
    """Give each molecule one spelling, with null for text that is no molecule."""
    distinct = pc.unique(smiles.drop_null())
    spellings = pa.array([_canonical(text) for text in distinct.to_pylist()], pa.string())
    return pc.take(spellings, pc.index_in(smiles, distinct))


def describe(smiles: pa.ChunkedArray, descriptors: Sequence[str] | None = None) -> Described:
    """Compute the scaffold, Morgan counts and descriptors of canonical SMILES."""
    names = list(descriptors or _FUNCTIONS)
    if absent := [name for name in names if name not in _FUNCTIONS]:
        raise HeldoutError(
            f"This RDKit has no descriptor {absent[0]}. Install the version that "
            f"{Layout().study} records."
        )
    distinct = pc.unique(smiles.drop_null())
    scaffolds = []
    counts = np.zeros((len(distinct), FINGERPRINT_BITS), np.uint8)
    values = np.zeros((len(distinct), len(names)))
    for row, text in enumerate(shown(distinct.to_pylist(), "Describing molecules")):
        molecule = Chem.MolFromSmiles(text)
        scaffolds.append(MurckoScaffoldSmiles(mol=molecule) or "(no ring)")
        counts[row] = _MORGAN.GetCountFingerprintAsNumPy(molecule).clip(max=255)
        values[row] = [_descriptor(name, molecule) for name in names]

    columns = {
        SCAFFOLD: pa.array(scaffolds, pa.string()),
        FINGERPRINT: pa.FixedSizeListArray.from_arrays(counts.ravel(), FINGERPRINT_BITS),
        DESCRIPTORS: pa.FixedSizeListArray.from_arrays(values.ravel(), len(names)),
    }
    rows = pc.index_in(smiles, distinct)
    return Described({name: pc.take(column, rows) for name, column in columns.items()}, names)


def _canonical(text: str) -> str | None:
    options = Chem.SmilesParserParams()
    options.parseName = False  # Or "CC O" would be ethane, named O.
    molecule = Chem.MolFromSmiles(text, options)
    spelling = Chem.MolToSmiles(molecule) if molecule else None
    return spelling if spelling and Chem.MolFromSmiles(spelling) else None


def _descriptor(name: str, molecule: Any) -> float:
    try:
        with np.errstate(all="ignore"):
            return float(_FUNCTIONS[name](molecule))
    except (ArithmeticError, RuntimeError, ValueError):  # Some have no value for metals.
        return np.nan


@dataclass(frozen=True)
class Molecules:
    smiles: pa.ChunkedArray
    columns: dict[str, pa.ChunkedArray]
    descriptors: list[str]
    parsed: Mask
    findings: list[Finding]


def read_molecules(
    cells: Cells,
    name: str,
    ids: pa.ChunkedArray,
    wanted: Mask,
    invalid: Literal["error", "drop"],
    descriptors: Sequence[str] | None = None,
) -> Molecules:
    """Read the molecules. Only `wanted` rows must have one."""
    text = cells.text(name)
    smiles = canonical(text)
    parsed = np.asarray(smiles.is_valid())
    findings = []
    if len(wrong := np.flatnonzero(wanted & ~parsed)):
        found = f"{counted(len(wrong), 'row')} of {cells.path} whose {quoted(name)} is no molecule"
        if invalid == "error":
            lines = [f"  {quoted(ids[row])}: {quoted(text[row].as_py() or '')}" for row in wrong]
            lines[_LISTED:] = only_if(
                len(wrong) > _LISTED, [f"  and {len(wrong) - _LISTED:,} more"]
            )
            way_out = "Correct the SMILES, or leave them out with data.invalid_smiles: drop."
            raise HeldoutError("\n".join([f"RDKit finds {found}:", *lines, way_out]))
        findings.append(
            Finding(
                check="invalid_smiles",
                count=len(wrong),
                columns=[name],
                ids=ids.take(wrong).sort().to_pylist(),
                message=f"Left out {found}.",
            )
        )
    if not (wanted & parsed).any():
        raise HeldoutError(f"Column {quoted(name)} of {cells.path} holds no SMILES. Check it.")
    described = describe(smiles, descriptors)
    columns = described.columns | {FILE_ROW: pa.chunked_array([np.arange(len(smiles))])}
    return Molecules(smiles, columns, described.descriptors, parsed, findings)
