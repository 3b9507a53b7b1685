# BMS, enumerating every subset of the predictors of y under the unit-information g-prior. Prints the seconds taken to
# fit and to average the coefficients, after a warm-up, and the first predictor's inclusion probability.
suppressMessages(library(BMS))
path <- commandArgs(TRUE)[1]
if (path != "probe") {
  rows <- read.csv(path)
  rows <- rows[c("y", setdiff(names(rows), "y"))]
  fit <- function() {
    coef(bms(rows, mcmc = "enumerate", g = "UIP", mprior = "uniform", user.int = FALSE), order.by.pip = FALSE)
  }
  invisible(fit())
  seconds <- system.time(table <- fit())[["elapsed"]]
  cat(seconds, format(table[1, "PIP"], digits = 12), "\n")
}
