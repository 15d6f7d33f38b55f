"""An encoder as a torch module: from a batch of texts or images to one vector for each."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import torch
from PIL import Image
from torch import Tensor, nn

from heldout.encoders import require_the_extra
from heldout.errors import HeldoutError
from heldout.reading.images import open_image

require_the_extra()

import transformers  # noqa: E402

Role = Literal["text", "images"]
MAX_TOKENS = 512
_CHARACTERS_PER_TOKEN = 40  # Far more than any has. It spares the tokenizer a very long cell.
_BLANK = Image.new("RGB", (224, 224), "grey")
_SAFELY: Any = {"trust_remote_code": False, "local_files_only": True}

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class Collator:
    """Makes a batch of texts, or of images, as the encoder had them in its own training."""

    def __init__(self, folder: Path, role: Role, max_tokens: int = MAX_TOKENS) -> None:
        if role not in roles_of(folder):
            raise HeldoutError(f"The encoder in {folder.parent} is not for {role}. Choose another.")
        with _explaining(folder):
            if role == "text":
                self.processor: Any = transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY)
                self.processor.pad_token = self.processor.pad_token or self.processor.eos_token
                max_tokens = min(max_tokens, self.processor.model_max_length)
            else:  # With torchvision installed, the default would resize a little otherwise.
                auto: Any = transformers.AutoImageProcessor
                self.processor = auto.from_pretrained(folder, backend="pil", **_SAFELY)
        self._role, self._tokens = role, max_tokens

    def __call__(self, items: Sequence[Any]) -> dict[str, Tensor]:
        """An image comes as its path and its SHA-256."""
        if self._role == "images":
            pictures = [open_image(*its) if its[0] else _BLANK for its in items]
            batch = self.processor(pictures, input_data_format="channels_last", return_tensors="pt")
            return {"pixel_values": batch["pixel_values"]}
        texts = [text[: _CHARACTERS_PER_TOKEN * self._tokens] for text in items]
        how = {"padding": True, "truncation": True, "max_length": self._tokens}
        return dict(self.processor(texts, **how, return_attention_mask=True, return_tensors="pt"))


class Pooled(nn.Module):
    def __init__(self, folder: Path, role: Role, *, has_weights: bool = True) -> None:
        super().__init__()
        auto: Any = transformers.AutoModel
        with _explaining(folder):
            if has_weights:
                whole = auto.from_pretrained(folder, dtype=torch.float32, **_SAFELY)
            else:
                config = transformers.AutoConfig.from_pretrained(folder, **_SAFELY)
                whole = auto.from_config(config, dtype=torch.float32, trust_remote_code=False)
        # Models such as CLIP have a tower for each role, and T5 has a decoder too.
        self._has_towers = hasattr(whole, "vision_model")
        if self._has_towers:
            whole = whole.text_model if role == "text" else whole.vision_model
        elif getattr(whole.config, "is_encoder_decoder", False):
            whole = whole.get_encoder()
        self.model = whole

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        outputs = self.model(**batch)
        states: Tensor = outputs.last_hidden_state
        if (mask := batch.get("attention_mask")) is not None:
            return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True).clamp(
                min=1
            )
        if self._has_towers or states.ndim == 4:  # Elsewhere, a pooler may never have been trained.
            pooled: Tensor = outputs.pooler_output
            return pooled.flatten(1)
        return torch.cat([states[:, 0], states[:, 1:].mean(dim=1)], dim=1)


def roles_of(folder: Path) -> list[Role]:
    files: dict[Role, list[str]] = {
        "text": ["tokenizer.json", "tokenizer_config.json", "vocab.*"],
        "images": ["preprocessor_config.json", "processor_config.json"],
    }
    return [role for role, names in files.items() if any(any(folder.glob(its)) for its in names)]


@contextmanager
def _explaining(folder: Path) -> Iterator[None]:
    try:
        yield
    except (ImportError, KeyError, OSError, ValueError) as error:
        raise HeldoutError(
            f"transformers can't load the encoder in {folder.parent}, and heldout never runs a "
            f"repository's own code. Choose another, or install what it lacks. {error}"
        ) from None
