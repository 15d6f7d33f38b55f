"""Frozen encoders against transformers itself, their cache, and fine-tuning in this process."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch
from PIL import Image
from sklearn.metrics import roc_auc_score

from heldout.encoders import Pretrained, fetch
from heldout.encoders.embedding import Embedder
from heldout.ensemble.predictor import Fit, Loader
from heldout.errors import HeldoutError
from heldout.storage.files import sha256
from heldout.storage.layout import Layout, encoder_in
from tests.support.encoders import save_image_encoder, save_text_encoder, with_notes, write_scans
from tests.support.members import Bench

pytestmark = pytest.mark.slow
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
TEXTS = ["fever bab pain", None, "calm", "fine " * 10_000, "calm", "未知"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fetched(name):
    folder = encoder_in(Layout().folder, str(name))
    fetch(str(name), folder.files, folder.record)
    return folder


def embedder_of(name, device="cpu", uses_cache=False):
    return Embedder(name, Layout().folder, device, 1, uses_cache)


def column(values):
    return pa.chunked_array([list(values)], pa.string())


def one_by_one(name, texts):
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    batches = (tokenizer(text or "", truncation=True, return_tensors="pt") for text in texts)
    return [model(**its).last_hidden_state[0].mean(dim=0).detach() for its in batches]


@pytest.mark.parametrize("device", DEVICES)
def test_a_texts_embedding_is_the_mean_of_its_own_tokens(device):
    fetched(save_text_encoder("bert"))
    embedder = embedder_of("bert", device)
    found = embedder.embeddings(column(TEXTS), None)
    np.testing.assert_allclose(found, one_by_one("bert", TEXTS), atol=1e-5)
    assert embedder.computed == 5


@pytest.mark.skipif(not os.environ.get("HELDOUT_DOWNLOADS"), reason="HELDOUT_DOWNLOADS is not set")
def test_an_encoder_from_the_hub_is_recorded_with_its_revision():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    folder = fetched(name)
    record = Pretrained.load(folder.record)
    assert (len(record.revision), record.sha256) == (40, sha256(folder.files))
    assert Pretrained.load(fetched(f"{name}@{record.revision}").record).sha256 == record.sha256
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("heldout.encoders._downloaded", None)  # The copy needs no network.
        assert Pretrained.load(fetched(name).record) == record
    found = embedder_of(name).embeddings(column(TEXTS), None)
    np.testing.assert_allclose(found, one_by_one(name, TEXTS), atol=1e-5)


@pytest.mark.parametrize("device", DEVICES)
def test_an_images_embedding_is_its_class_token_and_its_mean_patch(device):
    from transformers import AutoImageProcessor, AutoModel

    write_scans(Path("scans"), 4)
    Image.new("RGB", (9, 3), "red").save("scans/red/thin.png")  # Its height could pass for colours.
    fetched(save_image_encoder("vit"))
    paths = sorted(Path("scans").rglob("*.png"))
    cells = column([*map(sha256, paths), None]), column([*map(str, paths), None])
    found = embedder_of("vit", device).embeddings(*cells)
    processor, model = AutoImageProcessor.from_pretrained("vit"), AutoModel.from_pretrained("vit")
    for path, vector in zip(paths, found[:-1], strict=True):
        with Image.open(path) as image:
            batch = processor(image, input_data_format="channels_last", return_tensors="pt")
        states = model(**batch).last_hidden_state[0].detach()
        np.testing.assert_allclose(vector, torch.cat([states[0], states[1:].mean(0)]), atol=1e-5)
    assert np.isfinite(found[-1]).all()
    with pytest.raises(HeldoutError, match="The encoder 'vit' is not for text"):
        embedder_of("vit", device).embeddings(column(TEXTS), None)


def test_the_cache_survives_a_kill_and_damage_and_serves_no_other_encoder(monkeypatch):
    folder, texts = fetched(save_text_encoder("bert")), column(with_notes(100)["note"])

    def computed():
        embedder = embedder_of("bert", uses_cache=True)
        return embedder.embeddings(texts, None), embedder.computed

    monkeypatch.setattr("heldout.encoders.embedding._SAVE_SECONDS", -1)
    first, count = computed()
    parts = sorted(folder.cache.rglob("*.parquet"), key=os.path.getsize)
    assert (count, len(parts), computed()[1]) == (100, 4, 0)
    parts[0].unlink()
    content = bytearray(parts[1].read_bytes())
    content[len(content) // 2] ^= 1
    parts[1].write_bytes(content)
    again, count = computed()
    assert count == 4 + 32
    np.testing.assert_allclose(again, first, atol=1e-6)
    fetched(save_text_encoder("bert", seed=1))
    assert computed()[1] == 100


def test_a_repositorys_own_code_is_neither_copied_nor_run():
    save_text_encoder("bert")
    Path("bert/own.py").write_text("open('ran', 'w')")
    Path("bert/config.json").write_text(
        '{"model_type": "own", "auto_map": {"AutoConfig": "own.C"}}'
    )
    fetched("bert")
    with pytest.raises(HeldoutError, match="'bert', and heldout never runs a repository's own"):
        embedder_of("bert").embeddings(column(TEXTS), None)
    assert not [*Path("results").rglob("*.py"), *Path().glob("ran")]


@pytest.mark.parametrize("fault", ["missing", "mismatched"])
def test_no_weight_that_is_used_may_be_random(fault):
    from safetensors.torch import load_file, save_file

    file = Path(save_text_encoder("bert"), "model.safetensors")
    expected, key = one_by_one("bert", TEXTS), "encoder.layer.0.output.dense.bias"
    weights = {name: its.clone() for name, its in load_file(file).items() if "pooler" not in name}
    save_file(weights, file)
    fetched("bert")
    found = embedder_of("bert").embeddings(column(TEXTS), None)
    np.testing.assert_allclose(found, expected, atol=1e-5)

    del weights[key]
    save_file(weights | ({key: torch.zeros(3)} if fault == "mismatched" else {}), file)
    fetched("bert")
    with pytest.raises(HeldoutError, match=f"'bert' lacks 1 weight .*{key}"):
        embedder_of("bert").embeddings(column(TEXTS), None)


def test_an_encoder_that_masks_patches_at_random_is_refused():
    from transformers import ViTMAEConfig, ViTMAEModel

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = ViTMAEModel(ViTMAEConfig(image_size=16, patch_size=2, **sizes))
    torch.nn.init.normal_(model.embeddings.position_embeddings)
    model.save_pretrained(save_image_encoder("mae"))
    fetched("mae")
    with pytest.raises(HeldoutError, match="'mae' gives one input another embedding each time"):
        embedder_of("mae").embeddings(column([None]), column([None]))


def test_the_copy_follows_its_folder_and_outlives_it(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    Path(save_text_encoder("bert"), "stale.txt").touch()
    fetched("bert")
    Path("bert/stale.txt").unlink()
    expected, folder = sha256(Path("bert")), fetched("bert")
    shutil.rmtree("bert")
    assert sha256(fetched("bert").files) == Pretrained.load(folder.record).sha256 == expected
    assert sorted(its.name for its in folder.folder.iterdir()) == ["encoder.json", "files"]
    (folder.files / "config.json").unlink()
    with pytest.raises(HeldoutError, match="folder 'bert' is gone"):
        fetched("bert")


def test_the_message_says_what_to_install_or_download(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(HeldoutError, match="run `hf download some/encoder --local-dir encoder`"):
        fetched("some/encoder")
    Path("empty").mkdir()
    with pytest.raises(HeldoutError, match=r"lacks config.json or model.safetensors"):
        fetched("empty")
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(HeldoutError, match="heldout's `encoders` extra"):
        fetched("some/encoder")


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("device", DEVICES)
def test_fine_tuning_starts_from_the_pretrained_weights_and_predicts_without_them(
    device, precision
):
    from transformers import AutoModel

    fetched(save_text_encoder("bert"))
    pretrained = AutoModel.from_pretrained("bert").state_dict()
    bench = Bench(table=with_notes(600), text=["note"])
    train = {"lr": 3e-4, "max_epochs": 4, "precision": precision}
    fitted = bench.fit({"kind": "finetune", "encoder": "bert"}, device=device, **train)
    name = "embeddings.word_embeddings.weight"
    moved = (fitted.checkpoint.state[f"encoder.model.{name}"] - pretrained[name]).abs().max()
    assert 0 < moved < 52 * 3e-4  # Adam moves a weight by about the rate in each update.
    # 52 updates: up for 6, and then down by 1/47 each.
    rates = [epoch.lr for epoch in fitted.history]
    assert rates == pytest.approx([3e-4 * left / 47 for left in (39, 26, 13, 0)])

    shutil.rmtree("results")
    risks = fitted.predict(bench.validation.table).values
    assert roc_auc_score(bench.validation.outcome.values, risks) > 0.95


def test_fine_tuning_follows_the_weights():
    fetched(save_text_encoder("bert"))
    table = with_notes(600).assign(note="bab")
    table["w"] = np.where(table["outcome"] == "relapse", 1, 9)
    bench = Bench(table=table, text=["note"], weight="w")
    fitted = bench.fit({"kind": "finetune", "encoder": "bert"}, lr=3e-4, max_epochs=4)
    outcome = bench.samples["train"].outcome
    expected = np.average(outcome.values, weights=outcome.weights)
    assert fitted.predict(bench.validation.table).values == pytest.approx(expected, abs=0.05)


def test_a_fine_tuned_fit_keeps_a_vocabulary_in_text_and_reads_only_its_texts():
    from transformers import AutoTokenizer, BertJapaneseTokenizer

    vocabulary = AutoTokenizer.from_pretrained(save_text_encoder("bert")).get_vocab()
    Path("bert/tokenizer.json").unlink()
    Path("vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)))
    BertJapaneseTokenizer("vocab.txt", model_max_length=32).save_pretrained("bert")
    fetched("bert")
    bench = Bench(table=with_notes(600).assign(title="bab"), text=["note", "title"])
    fitted = bench.fit({"kind": "finetune", "encoder": "bert"}, lr=3e-4, max_epochs=4)
    assert "vocab.txt" in fitted.checkpoint.blueprint.spec.fitted["files"]

    bench.preprocessing.save(Path("preprocessing.json"), {})
    fit = Loader(Path())(
        Fit(kind="finetune", weights="best.pt", preprocessing="preprocessing.json")
    )
    assert fit.columns == ["title", "note"]
    risks = fit.predict(bench.validation.table).values
    assert roc_auc_score(bench.validation.outcome.values, risks) > 0.95


def test_a_tokenizer_that_needs_a_binary_file_is_not_fine_tuned(monkeypatch):
    def save(self, folder):  # As sentencepiece's do, which is not installed.
        Path(folder, "spiece.model").write_bytes(b"\xff")

    fetched(save_text_encoder("bert"))
    monkeypatch.setattr("transformers.BertTokenizer.save_pretrained", save)
    bench = Bench(table=with_notes(600), text=["note"])
    with pytest.raises(HeldoutError, match=r"'bert' needs the binary file 'spiece.model'"):
        bench.fit({"kind": "finetune", "encoder": "bert"}, lr=3e-4)
