"""Write the handwritten digits that scikit-learn ships (Alpaydin and Kaynak, UCI) as a table."""

from sklearn.datasets import load_digits

load_digits(as_frame=True).frame.rename(columns={"target": "digit"}).to_csv(
    "table.csv", index=False
)
