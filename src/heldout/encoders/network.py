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
from heldout.phrases import counted, quoted, some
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

    def __init__(self, name: str, folder: Path, role: Role, max_tokens: int = MAX_TOKENS) -> None:
        """`name` is the config's, for messages."""
        if role not in roles_of(folder):
            raise HeldoutError(f"The encoder {quoted(name)} is not for {role}. Choose another.")
        with _explaining(name):
            if role == "text":
                self.processor: Any = transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY)
                self.processor.pad_token = self.processor.pad_token or self.processor.eos_token
                max_tokens = min(max_tokens, self.processor.model_max_length)
            else:  # With torchvision installed, the default would resize a little otherwise.
                auto: Any = transformers.AutoImageProcessor
                self.processor = auto.from_pretrained(folder, backend="pil", **_SAFELY)
        self.name, self.folder, self.role, self._tokens = name, folder, role, max_tokens

    def __call__(self, items: Sequence[Any]) -> dict[str, Tensor]:
        """An image comes as its path and its SHA-256."""
        if self.role == "images":
            pictures = [open_image(*its) if its[0] else _BLANK for its in items]
            batch = self.processor(pictures, input_data_format="channels_last", return_tensors="pt")
            return {"pixel_values": batch["pixel_values"]}
        texts = [text[: _CHARACTERS_PER_TOKEN * self._tokens] for text in items]
        how = {"padding": True, "truncation": True, "max_length": self._tokens}
        return dict(self.processor(texts, **how, return_attention_mask=True, return_tensors="pt"))


class Pooled(nn.Module):
    """The collator's encoder, in evaluation mode."""

    def __init__(self, collator: Collator, *, has_weights: bool = True) -> None:
        super().__init__()
        whole, unloaded = _loaded(collator, has_weights)
        self.model = whole
        # Models such as CLIP have a tower for each role, and T5 has a decoder too.
        self._has_towers = hasattr(whole, "vision_model")
        if self._has_towers:
            self.model = whole.text_model if collator.role == "text" else whole.vision_model
        elif getattr(whole.config, "is_encoder_decoder", False):
            self.model = whole.get_encoder()

        own = self.model.state_dict(keep_vars=True)
        used = {id(own[key]) for key in own if self._has_towers or not key.startswith("pooler.")}
        if lacking := sorted(key for key, tensor in unloaded.items() if id(tensor) in used):
            raise HeldoutError(
                f"The encoder {quoted(collator.name)} lacks {counted(len(lacking), 'weight')} that "
                f"{type(whole).__name__} needs, or has other shapes there: {some(lacking, 3)}. "
                "They would be random. Choose another, or save it again with save_pretrained."
            )
        blank = collator(["a" if collator.role == "text" else (None, None)])
        with torch.no_grad():
            first, second = self.eval()(blank), self(blank)
        if not first.allclose(second, rtol=1e-4, atol=1e-5):
            raise HeldoutError(
                f"The encoder {quoted(collator.name)} gives one input another embedding each time, "
                "as a masked autoencoder does, so no score could be reproduced. Choose another."
            )
        self.width = first.shape[1]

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


def _loaded(collator: Collator, has_weights: bool) -> tuple[Any, dict[str, Tensor]]:
    """Return the whole model, and the tensors that its checkpoint should have filled and didn't."""
    auto: Any = transformers.AutoModel
    with _explaining(collator.name):
        if not has_weights:
            config = transformers.AutoConfig.from_pretrained(collator.folder, **_SAFELY)
            return auto.from_config(config, dtype=torch.float32, trust_remote_code=False), {}
        how = {"output_loading_info": True, "ignore_mismatched_sizes": True, **_SAFELY}
        whole, report = auto.from_pretrained(collator.folder, dtype=torch.float32, **how)
    keys = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    return whole, {key: its for key, its in whole.state_dict(keep_vars=True).items() if key in keys}


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except (ImportError, KeyError, OSError, ValueError) as error:
        raise HeldoutError(
            f"transformers can't load the encoder {quoted(name)}, and heldout never runs a "
            f"repository's own code. Choose another, or install what it lacks. {error}"
        ) from None
