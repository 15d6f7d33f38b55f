import random

import pyarrow as pa
import pytest

from heldout.core.ids import check_ids, order_of
from heldout.errors import HeldoutError


@pytest.mark.parametrize("longest", [1, 2, 4, 8, 9, 16, 30])
@pytest.mark.parametrize("letters", ["ab\0", "09Zé字"])
def test_ids_sort_by_their_bytes_whatever_their_length(longest, letters):
    draw = random.Random(longest)
    ids = list({"".join(draw.choices(letters, k=draw.randint(1, longest))) for _ in range(500)})
    draw.shuffle(ids)
    chunks = pa.chunked_array([["spare", *ids[:2]], ids[2:]], pa.string())[1:]
    assert [ids[row] for row in order_of(chunks)] == sorted(ids, key=str.encode)


def test_only_equal_ids_are_duplicates():
    assert check_ids(pa.chunked_array([["a\0", "a", "b"]]), "f").tolist() == [1, 0, 2]
    with pytest.raises(HeldoutError, match="1 duplicate ID"):
        check_ids(pa.chunked_array([["a", "a\0", "b", "a"]]), "f")
