import pandas as pd
import pytest

from heldout.config.data import Dialect
from heldout.reading.columns import ColumnReader
from heldout.reading.tables import cells_of


@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_numbers_among_words_keep_their_value_whatever_the_studys_decimal_mark(decimal):
    dialect, frame = Dialect(decimal=decimal), pd.DataFrame({"x": [1.234, "NA", 2.125]})
    reader = ColumnReader(cells_of(frame, dialect), dialect)
    assert reader.numbers("x").to_pylist() == [1.234, None, 2.125]
