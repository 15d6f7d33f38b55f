"""The column `data.smiles`, and the rows in which it is no molecule."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from heldout.arrays import Mask
from heldout.data.findings import Finding
from heldout.data.molecules.features import canonical, describe
from heldout.data.samples import FILE_ROW
from heldout.data.tables import Cells
from heldout.errors import HeldoutError
from heldout.phrases import counted, only_if, quoted

_LISTED = 20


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
