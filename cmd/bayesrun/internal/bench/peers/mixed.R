# lme4's point estimate of the formula in the second argument, on a CSV file, in the family of a third if there is one.
# Prints the seconds taken to fit, and the slope.
suppressMessages(library(lme4))
path <- commandArgs(TRUE)[1]
if (path != "probe") {
  rows <- read.csv(path)
  invisible(lmer(Reaction ~ Days + (1 | Subject), sleepstudy)) # loads what a first fit needs
  formula <- as.formula(commandArgs(TRUE)[2])
  family <- commandArgs(TRUE)[3]
  seconds <- system.time(model <- if (is.na(family)) lmer(formula, rows) else glmer(formula, rows, family))[["elapsed"]]
  cat(seconds, fixef(model)[[2]], "\n")
}
