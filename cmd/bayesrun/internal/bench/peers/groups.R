# lme4's point estimate of the terms in the second argument, varying by group. Prints the seconds taken to fit, after a warm-up, and the slope.
suppressMessages(library(lme4))
path <- commandArgs(TRUE)[1]
if (path != "probe") {
  text <- paste(readLines(path, warn = FALSE), collapse = "")
  column <- function(name) {
    scan(text = sub(paste0('.*"', name, '" *: *\\[([^]]*)\\].*'), "\\1", text, perl = TRUE), sep = ",", quiet = TRUE)
  }
  rows <- data.frame(y = column("log_radon"), floor = column("floor_measure"), county = factor(column("county_idx")))
  fit <- function() lmer(as.formula(sprintf("y ~ floor + (%s | county)", commandArgs(TRUE)[2])), rows)
  invisible(fit())
  seconds <- system.time(model <- fit())[["elapsed"]]
  cat(seconds, fixef(model)[["floor"]], "\n")
}
