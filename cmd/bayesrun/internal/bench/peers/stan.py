"""CmdStan's default run of four chains, as many at once as there are cores. Prints the seconds that the chains take,
without the compilation or the preparation of their data, and the mean of b[2]. CMDSTAN names its folder."""
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

if sys.argv[1] == "probe":
    sys.exit("CMDSTAN" not in os.environ)
path, family, outcome, trials, predictors, factors, coefficient_sd, effect_sd = sys.argv[1:]
program = Path("glmm").resolve()
if not program.exists():
    subprocess.run(["make", "-C", os.environ["CMDSTAN"], program], check=True, stdout=sys.stderr)

table = pl.DataFrame(json.loads(Path(path).read_text())) if path.endswith(".json") else pl.read_csv(path)
columns = [pl.sql_expr(term.replace("==", "=").replace('"', "'")) for term in predictors.split(";")]
X = table.select(pl.lit(1).alias("one"), *(c.alias(f"x{k}") for k, c in enumerate(columns))).cast(pl.Float64)
levels, group = [], []
for factor in filter(None, factors.split(";")):
    ranks = table[factor].rank("dense")
    group.append((ranks + sum(levels)).to_list())
    levels.append(ranks.max())
Path("glmm.json").write_text(json.dumps({
    "family": int(family), "N": X.height, "P": X.width, "F": len(levels), "X": X.rows(), "y": table[outcome].to_list(),
    "trials": table[trials or outcome].to_list(), "levels": levels, "group": group,
    "coefficient_sd": float(coefficient_sd), "effect_sd": float(effect_sd),
}))


def chain(k):
    command = [program, f"id={k}", "sample", "data", "file=glmm.json", "output", f"file=chain{k}.csv"]
    subprocess.run(command, check=True, capture_output=True)


start = time.perf_counter()
with ThreadPoolExecutor(os.cpu_count()) as pool:
    list(pool.map(chain, range(1, 5)))
seconds = time.perf_counter() - start
print(seconds, pl.concat(pl.read_csv(f"chain{k}.csv", comment_prefix="#", columns=["b.2"]) for k in range(1, 5))["b.2"].mean())
