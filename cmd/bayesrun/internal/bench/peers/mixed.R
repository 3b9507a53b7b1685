# lme4's point estimate of the formula in the second argument, on a CSV file. Prints the seconds taken to fit, and the slope.
suppressMessages(library(lme4))
path <- commandArgs(TRUE)[1]
if (path != "probe") {
  rows <- read.csv(path)
  invisible(lmer(Reaction ~ Days + (1 | Subject), sleepstudy)) # loads what a first fit needs
  seconds <- system.time(model <- lmer(as.formula(commandArgs(TRUE)[2]), rows))[["elapsed"]]
  cat(seconds, fixef(model)[[2]], "\n")
}
