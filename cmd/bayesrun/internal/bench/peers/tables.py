"""The formulas by hand, with polars and NumPy. Prints the seconds taken, imports apart, and one result."""
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats


def read(path):
    if path.endswith(".parquet"):
        return pl.read_parquet(path)
    with_text = "-true" in path
    return pl.read_csv(path, columns=["x1", "x2", "x3", "y"] if with_text else None)


def fit(path):
    """Least squares from one Gram matrix, with the intercept first."""
    table = read(path).select(pl.lit(1.0).alias("one"), pl.all()).to_numpy()
    gram = table.T @ table
    inverse = np.linalg.inv(gram[:-1, :-1])
    coefficients = inverse @ gram[:-1, -1]
    df = len(table) - len(coefficients)
    return coefficients, inverse, (gram[-1, -1] - coefficients @ gram[:-1, -1]) / df, df


def regression(path):
    return fit(path)[0][0]


def labels(path):
    totals = pl.scan_csv(path).group_by("item").agg(pl.col("clicks").sum(), pl.col("views").sum()).sort("item").collect()
    clicks, views = totals["clicks"].to_numpy(), totals["views"].to_numpy()
    posterior = stats.beta(1 + clicks, 1 + views - clicks)
    posterior.ppf([[0.025], [0.5], [0.975]])
    return posterior.mean()[0]


def predict(fitted, fresh):
    coefficients, inverse, variance, df = fit(fitted)
    x = pl.scan_csv(fresh).select(pl.lit(1.0).alias("one"), pl.exclude("y")).collect().to_numpy()
    mean = x @ coefficients
    scale = np.sqrt(variance * (1 + np.einsum("ij,ij->i", x @ inverse, x)))
    half = stats.t.ppf(0.975, df) * scale
    pl.DataFrame({
        "row": np.arange(1, len(x) + 1), "mean": mean, "sd": scale * np.sqrt(df / (df - 2)),
        "median": mean, "lower": mean - half, "upper": mean + half,
    }).write_csv("predictions.csv")
    return mean[0]


def convert(source, target):
    table = pl.read_csv(source)
    if target.endswith(".parquet"):
        table.write_parquet(target)
        return 0
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [table.columns, *table.iter_rows()]:
        sheet.append(row)
    book.save(target)
    return 0


if sys.argv[1] != "probe":
    Path("predictions.csv").unlink(missing_ok=True)  # emptying the last run's file is timed on neither side
    start = time.perf_counter()
    result = globals()[sys.argv[1]](*sys.argv[2:])
    print(time.perf_counter() - start, result)
