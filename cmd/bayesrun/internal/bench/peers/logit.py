"""A logistic regression's point estimate, with polars and statsmodels. Prints the seconds taken and the intercept."""
import sys
import time

import polars as pl
from statsmodels.discrete.discrete_model import Logit

if sys.argv[1] != "probe":
    start = time.perf_counter()
    table = pl.read_csv(sys.argv[1])
    X = table.select(pl.lit(1.0).alias("one"), pl.exclude("y")).to_numpy()
    fit = Logit(table["y"].to_numpy(), X).fit(disp=False)
    print(time.perf_counter() - start, fit.params[0])
