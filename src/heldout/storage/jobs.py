"""Which job of a stage a receipt or a rule's wildcards are about."""

import re
from collections.abc import Mapping
from typing import Self

from pydantic import ConfigDict, Field

from heldout.storage.layout import EXTERNAL, REFIT, SplitKey, split_name
from heldout.storage.records import Record

NUMBERED_SPLIT = r"split-\d+"
SPLIT = f"{NUMBERED_SPLIT}|{REFIT}"
PARTITION = "validation|test"
EXTERNAL_SET = f"{EXTERNAL}[^/]+"
SET = f"{PARTITION}|{EXTERNAL_SET}"
SEALED_SET = f"test|{EXTERNAL_SET}"
TUNED_ON = f"(?:{SPLIT})/validation"
TESTED_ON = rf"split-\d+/test|{EXTERNAL}[^/]+"
SCORED = f"{TUNED_ON}|{TESTED_ON}"
OF_A_SPLIT = f"(?:(?:{SPLIT})/)?"
"""How a `model` wildcard starts, among the predictions for an external set."""


class JobKey(Record):
    model_config = ConfigDict(populate_by_name=True)

    split: SplitKey | None = None
    partition: str | None = None
    external: str | None = Field(None, validation_alias="name")
    model: str | None = None
    seed: int | None = None

    @classmethod
    def of(cls, wildcards: Mapping[str, str]) -> Self:
        keys = dict(wildcards.items())
        rows = keys.pop("set", None) or keys.pop("scored", "")
        if rows.startswith(EXTERNAL):
            keys["name"] = rows.removeprefix(EXTERNAL)
            if match := re.fullmatch(f"({SPLIT})/(.+)", keys.get("model", "")):
                keys["split"], keys["model"] = match.groups()
        elif rows:
            split, _, keys["partition"] = rows.rpartition("/")
            keys |= {"split": split} if split else {}
        if "split" in keys:
            keys["split"] = keys["split"].removeprefix("split-")
        return cls.model_validate(keys)

    @property
    def set(self) -> str:
        return EXTERNAL + self.external if self.external else str(self.partition)

    @property
    def is_sealed(self) -> bool:
        """Whether its rows must be opened first."""
        return bool(self.external) or self.partition == "test"

    def rows_in_words(self) -> str:
        if self.external:
            return f"the external set {self.external}"
        if self.split is None:
            return f"the {self.partition} set"
        return f"{self.partition} rows of {split_name(self.split)}"
