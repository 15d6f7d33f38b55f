"""Write the handwritten digits that scikit-learn ships (Alpaydin and Kaynak, UCI) as PNG files."""

from pathlib import Path

import pandas as pd
from PIL import Image
from sklearn.datasets import load_digits

digits = load_digits()
Path("images").mkdir(exist_ok=True)
paths = [f"images/{number:04}.png" for number in range(len(digits.images))]
for path, pixels in zip(paths, digits.images, strict=True):
    Image.fromarray((pixels * 255 / 16).astype("uint8")).save(path)
pd.DataFrame({"file": paths, "digit": digits.target}).to_csv("table.csv", index=False)
