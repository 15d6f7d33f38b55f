"""The pretrained encoders in the presets, and their cost. docs/presets.md has the evidence."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.models import IMAGE_ENCODER
from heldout.core.samples import Samples
from heldout.encoders import is_installed
from heldout.phrases import only_if

_ENGLISH, _TO_TUNE = "intfloat/e5-small-v2", "distilbert/distilbert-base-uncased"
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_SECOND_FOR_IMAGES = "google/siglip2-base-patch16-224"
_SECONDS = {
    **dict.fromkeys([_ENGLISH, _MULTILINGUAL], 3e-4),
    _TO_TUNE: 5e-4,
    IMAGE_ENCODER: 0.22,
    _SECOND_FOR_IMAGES: 0.65,
}
"""Of CPU time, to embed one character or one image."""
_ENCODED_CHARACTERS = 2000
_COMMONEST_WORDS = r"(?i)\b(the|and|of|with|is|it|for|this|that|to)\b"


@dataclass(frozen=True)
class Contents:
    """How much text and how many images a table has."""

    characters: int = 0
    encoded_characters: int = 0
    """Those that come before an encoder's limit."""
    images: int = 0
    is_english: bool = True
    image_columns: tuple[str, ...] = ()

    @classmethod
    def of(cls, samples: Samples) -> Self:
        schema, table = samples.schema, samples.table
        chunks = [chunk for name in schema.text for chunk in table[name].chunks]
        texts = pa.chunked_array(chunks, pa.string()).drop_null()
        lengths = np.asarray(pc.utf8_length(texts))
        common = np.sum(pc.count_substring_regex(texts, _COMMONEST_WORDS))
        return cls(
            characters=int(lengths.sum()),
            encoded_characters=int(lengths.clip(max=_ENCODED_CHARACTERS).sum()),
            images=sum(len(pc.unique(table[name])) for name in schema.images),
            is_english=bool(common * 100 > lengths.sum()),
            image_columns=tuple(schema.images),
        )

    def models(self, effort: str) -> dict[str, dict[str, Any]]:
        """Images get encoders even without the extra, since nothing else learns from them."""
        text = (_ENGLISH if self.is_english else _MULTILINGUAL) if self.characters else None
        frozen: dict[str, Any] = {"kind": "glm"} | ({"text": text} if text else {})
        if self.images:
            models = {"dinov2": frozen | {"images": IMAGE_ENCODER}}
            if effort != "quick":
                models["siglip"] = frozen | {"images": _SECOND_FOR_IMAGES}
            tuned: dict[str, Any] = {"encoder": IMAGE_ENCODER}
            tuned |= {"features": [self.image_columns[0]]} if self.image_columns[1:] else {}
        elif text and is_installed():
            models, tuned = {"encoder": frozen}, {"encoder": _TO_TUNE if self.is_english else text}
        else:
            return {}
        if effort == "thorough":
            from heldout.training.devices import has_fast_bf16

            tuned |= {"train": {"precision": "bf16"}} if has_fast_bf16() else {}
            models["finetuned"] = {"kind": "finetune", **tuned}
        return models

    def seconds_to_embed(self, encoder: str) -> float:
        is_for_images = encoder in (IMAGE_ENCODER, _SECOND_FOR_IMAGES)
        return _SECONDS[encoder] * (self.images if is_for_images else self.encoded_characters)

    def reasons(self, models: dict[str, dict[str, Any]]) -> list[str]:
        names = " and ".join(encoders_of(models, "text", "images", "encoder"))
        extra = 'the extra `encoders` (`pip install ".[encoders]"` in a clone of heldout)'
        if is_installed():
            size = only_if(_SECOND_FOR_IMAGES in names, ", which take 1.6 GB")
            return [f"The first run downloads the pretrained {names}{size}."] if names else []
        if self.images:
            return [f"The run will stop until you install {extra}, since images need an encoder."]
        more = f"Models read the text as n-grams. With {extra}, init adds a pretrained encoder."
        return [more] if self.characters else []


def encoders_of(models: Any, *keys: str) -> list[str]:
    names = (model.get(key) for model in models.values() for key in keys)
    return [name for name in dict.fromkeys(names) if name in _SECONDS]
