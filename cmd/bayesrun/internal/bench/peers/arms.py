"""The chance that each arm is best, on one grid in SciPy. Prints the seconds taken and the first arm's chance."""
import sys
import time

import numpy as np
import polars as pl
from scipy.stats import beta

if sys.argv[1] != "probe":
    start = time.perf_counter()
    table = pl.read_csv(sys.argv[1])
    a = 1 + table["wins"].to_numpy()[:, None]
    b = 2 + table["trials"].to_numpy()[:, None] - a
    # The grid spans only the values that the greatest can take, with points enough for nine digits.
    u, step = np.linspace(beta.ppf(1e-12, a, b).max(), beta.isf(1e-12, a, b).max(), 200, retstep=True)
    below = beta.cdf(u, a, b)
    best = step * (beta.pdf(u, a, b) / below * below.prod(axis=0)).sum(axis=1)
    print(time.perf_counter() - start, best[0])
