import uuid

import numpy as np
import pandas as pd
import pytest

from heldout.config.data import Dialect
from heldout.init.free_text import is_free_text
from heldout.reading.columns import ColumnReader
from heldout.reading.tables import cells_of

ENGLISH = "the pain was worse at night and she had no fever but felt very tired after walking"
NAMES = "Ann Omar Wei Maria John Smith Okafor Garcia Novak Tanaka Lee Khan Berg Rossi"
TICKS = ["pain in the chest", "short of breath", "loss of appetite", "poor sleep", "a dry cough"]


def some(random, words, low, high, between=" "):
    words = words.split() if isinstance(words, str) else words
    return between.join(random.choice(words, random.integers(low, high + 1)))


TEXT = {
    "sentences": lambda r: some(r, ENGLISH, 5, 40),
    "phrases": lambda r: some(r, ENGLISH, 2, 6).capitalize(),
    "capitals": lambda r: some(r, ENGLISH, 6, 20).upper(),
    "numbers": lambda r: f"Day {r.integers(99)}: {some(r, ENGLISH, 6, 12)}",
    "commas": lambda r: ", ".join(some(r, ENGLISH, 3, 6) for _ in range(3)),
    "mostly blank": lambda r: some(r, ENGLISH, 5, 40) if r.random() < 0.2 else None,
    "very long": lambda r: some(r, ENGLISH, 5, 20) * (10_000 if r.random() < 0.02 else 1),
    "Russian": lambda r: some(r, "боль была сильнее ночью температуры нет", 4, 12),
    "Arabic": lambda r: some(r, "كان الألم أشد في الليل ولم تكن هناك حمى", 6, 20),
    "Hindi": lambda r: some(r, "रात में दर्द अधिक था और बुखार नहीं", 6, 20),
    "Chinese": lambda r: some(r, "质量 很好 物流 太慢 不会 再买 非常 满意", 3, 8, "") + "。",
    "Japanese": lambda r: some(r, "とても 良い 商品 でした 配送が 遅い です", 6, 15, ""),
    "Thai": lambda r: some(r, "สินค้า ดีมาก ส่งช้า ไม่ชอบ ราคาถูก", 6, 15, ""),
}
OTHER = {
    "people": lambda r: f"{some(r, NAMES, 1, 1)}, Mrs. {some(r, NAMES, 2, 3)}",
    "Chinese people": lambda r: some(r, [*"王李张刘陈伟芳娜敏静"], 2, 3, ""),
    "addresses": lambda r: f"{r.integers(999)} {some(r, NAMES, 1, 2)} Street, Old Town, NY 10001",
    "lower-case addresses": lambda r: f"{r.integers(999)} {some(r, NAMES, 1, 2)} st, york".lower(),
    "dates": lambda r: f"Monday the {r.integers(1, 29)} of May at {r.integers(1, 13)} pm",
    "UUIDs": lambda r: str(uuid.UUID(bytes=r.bytes(16))),
    "URLs": lambda r: "https://example.org/" + some(r, ENGLISH, 5, 12, "-"),
    "SMILES": lambda r: some(r, "C c1ccccc1 N O C(=O) Cl", 5, 30, ""),
    "categories": lambda r: some(r, TICKS, 2, 2, " or "),
    "lists": lambda r: ", ".join(r.choice(TICKS, r.integers(2, 6), replace=False)),
}


@pytest.mark.parametrize("kind", [*TEXT, *OTHER])
def test_free_text_is_told_from_other_words_without_the_column_s_name(kind):
    for seed in range(2):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame({"x": [(TEXT | OTHER)[kind](random) for _ in range(150)]})
        reader = ColumnReader(cells_of(frame, Dialect()), Dialect())
        assert is_free_text(reader, "x") == (kind in TEXT)
