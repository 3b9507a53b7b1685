# The numbers that recipes.md expects, worked out with base R alone.
# From the top of the repository: Rscript docs/testdata/recipes.R
page <- readLines("docs/recipes.md")
show <- function(name, ...) cat(name, ":", signif(c(...), 6), "\n")

# The page's vectors and tables, from the section with this heading.
section <- function(heading) {
  lines <- page[-seq_len(grep(paste("##", heading), page, fixed = TRUE))]
  lines[seq_len(grep("^## ", c(lines, "## "))[1] - 1)]
}
vectors <- function(heading) {
  text <- paste(section(heading), collapse = "\n")
  found <- regmatches(text, gregexpr("\\w+ += \\[[^]]*\\]", text))[[1]]
  values <- new.env()
  eval(parse(text = chartr("]", ")", sub("[", "c(", found, fixed = TRUE))), values)
  as.list(values)
}
csv <- function(heading) {
  lines <- section(heading)
  fences <- grep("^```", lines)
  read.csv(text = lines[(fences[1] + 1):(fences[2] - 1)])
}

# The midpoint rule. log_density gives the log posterior at a point of the grid, and then the values to average.
midpoints <- function(from, to, n) from + (to - from) * (seq_len(n) - 0.5) / n
average <- function(grid, log_density) {
  values <- apply(as.matrix(grid), 1, function(point) do.call(log_density, as.list(point)))
  weights <- exp(values[1, ] - max(values[1, ]))
  drop(values[-1, , drop = FALSE] %*% weights) / sum(weights)
}

# y ~ MvNormal(X beta, V) with a flat prior on beta: the log evidence, and the mean and covariance of beta.
gls <- function(y, X, V) {
  W <- solve(V)
  cov <- solve(t(X) %*% W %*% X)
  beta <- drop(cov %*% t(X) %*% W %*% y)
  residual <- drop(y - X %*% beta)
  log_evidence <- (determinant(W)$modulus + determinant(cov)$modulus - sum(residual * W %*% residual)) / 2
  list(log_evidence = log_evidence, beta = beta, cov = cov, weighted = drop(W %*% residual))
}

with(vectors("A t-test"), {
  test <- t.test(after - before)
  show("t-test", test$conf.int, pt(test$statistic, 9))
  # Given delta, the t statistic has a noncentral t distribution.
  ratio <- function(delta) dt(test$statistic, 9, delta * sqrt(10)) / dt(test$statistic, 9)
  moment <- function(k) integrate(function(d) d^k * ratio(d) * dcauchy(d, 0, 0.707), -3, 6)$value
  suppressWarnings(show("Bayes factor, its log, delta", moment(0), log(moment(0)), moment(1) / moment(0)))
})

with(vectors("ANOVA"), {
  fit <- lm(len ~ supp * factor(dose))
  show("ANOVA", coef(fit)["suppVC:factor(dose)2"], confint(fit)["suppVC:factor(dose)2", ])
})

# The design is balanced, so each subject's own line and the pooled residuals are sufficient.
with(read.csv("examples/sleep.csv"), {
  fits <- lapply(split(data.frame(day, reaction), subject), function(d) lm(reaction ~ day, d))
  lines <- t(sapply(fits, coef))
  rss <- sum(sapply(fits, deviance))
  grid <- expand.grid(sd_a = midpoints(0, 80, 24), sd_b = midpoints(0, 18, 24), rho = midpoints(-1, 1, 24),
                      sigma = midpoints(19, 35, 12))
  unscaled <- summary(fits[[1]])$cov.unscaled
  scatter <- 17 * cov(lines)
  m <- average(grid, function(sd_a, sd_b, rho, sigma) {
    V <- matrix(c(sd_a^2, rep(rho * sd_a * sd_b, 2), sd_b^2), 2) + sigma^2 * unscaled
    c(-17 / 2 * log(det(V)) - sum(solve(V) * scatter) / 2 - 144 * log(sigma) - rss / (2 * sigma^2) +
        sum(dnorm(c(sd_a, sd_b, sigma), 0, c(100, 20, 100), log = TRUE)), V[2, 2] / 18, sd_b, rho)
  })
  show("random slopes", mean(lines[, 2]), sqrt(m[1]), m[2:3])
})

with(vectors("Meta-analysis"), {
  m <- average(data.frame(tau = midpoints(0, 4, 2000)), function(tau) {
    fit <- gls(estimate, matrix(1, length(se)), diag(se^2 + tau^2))
    c(fit$log_evidence + dnorm(tau, 0, 0.5, log = TRUE), fit$beta, tau, pnorm(0, fit$beta, sqrt(fit$cov + tau^2)))
  })
  show("meta-analysis", m)
})

with(vectors("Survival"), {
  grid <- expand.grid(a = midpoints(1, 3.5, 40), b = midpoints(-0.5, 4.5, 60), shape = midpoints(0.4, 2.6, 40))
  show("survival", average(grid, function(a, b, shape) {
    scale <- exp(a + b)
    c(sum(dweibull(placebo, shape, exp(a), log = TRUE), dweibull(drug[well == 0], shape, scale, log = TRUE),
          pweibull(drug[well == 1], shape, scale, FALSE, TRUE), dnorm(c(a, b), c(2, 0), 2, log = TRUE),
          dlnorm(shape, 0, 1, log = TRUE)),
      exp(-shape * b), pweibull(26, shape, scale, FALSE))
  }))
})

# With the true values integrated out, the pairs are bivariate Normal about a flat mean.
with(vectors("Measurement error"), {
  n <- length(y)
  scatter <- (n - 1) * cov(cbind(measured, y))
  grid <- expand.grid(b = midpoints(-1, 6, 70), spread = midpoints(0, 7, 50), sigma = midpoints(0, 7, 50))
  show("measurement error", coef(lm(y ~ measured))[2], average(grid, function(b, spread, sigma) {
    V <- spread^2 * outer(c(1, b), c(1, b)) + diag(c(1, sigma^2))
    c(-(n - 1) / 2 * log(det(V)) - sum(solve(V) * scatter) / 2 +
        sum(dnorm(c(b, spread, sigma), 0, 5, log = TRUE)), b)
  }))
})

with(vectors("A spline"), {
  hinges <- function(x) pmax(outer(x, knot, "-"), 0)
  Z <- hinges(ms)
  grid <- expand.grid(tau = midpoints(0, 60, 80), sigma = midpoints(5, 45, 80))
  show("spline", average(grid, function(tau, sigma) {
    fit <- gls(accel, cbind(1, ms), tau^2 * Z %*% t(Z) + diag(sigma^2, length(ms)))
    c(fit$log_evidence + sum(dnorm(c(tau, sigma), 0, c(20, 50), log = TRUE)),
      sum(fit$beta * c(1, 20)) + tau^2 * hinges(20) %*% t(Z) %*% fit$weighted, sigma)
  }))
})

local({
  columns <- function(date) {
    data.frame(day = as.numeric(as.Date(date)), weekday = format(as.Date(date), "%u"), holiday = date == "2026-05-25")
  }
  days <- csv("A daily series")
  fit <- lm(log(days$orders) ~ day + weekday + holiday, columns(days$date))
  show("daily", exp(coef(fit)["holidayTRUE"]), exp(confint(fit)["holidayTRUE", ]), exp(7 * coef(fit)["day"]))
  show("next Monday", exp(predict(fit, columns("2026-06-01"), interval = "prediction")))
})

show("A/B", integrate(function(p) dbeta(p, 41, 961) * pbeta(p, 63, 939, lower.tail = FALSE), 0, 0.2)$value)
