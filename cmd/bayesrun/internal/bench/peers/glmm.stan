// A logit (family 1), binomial logit (2) or Poisson (3) regression with any number of non-centred factors.
data {
  int<lower=1, upper=3> family;
  int N;
  int P;
  int F;
  matrix[N, P] X;
  array[N] int y;
  array[N] int trials;
  array[F] int levels;
  array[F, N] int group;  // numbered through all the factors
  real coefficient_sd;
  real effect_sd;
}
transformed data {
  array[sum(levels)] int factor_of;
  for (f in 1:F) for (n in 1:N) factor_of[group[f, n]] = f;
}
parameters {
  vector[P] b;
  vector<lower=0>[F] tau;
  vector[sum(levels)] z;
}
transformed parameters {
  vector[sum(levels)] u = tau[factor_of] .* z;
}
model {
  b ~ normal(0, coefficient_sd);
  tau ~ normal(0, effect_sd);
  z ~ std_normal();
  if (F == 0) {
    y ~ bernoulli_logit_glm(X, 0, b);
  } else {
    vector[N] effects = u[group[1]];
    for (f in 2:F) effects += u[group[f]];
    if (family == 1) y ~ bernoulli_logit_glm(X, effects, b);
    else if (family == 2) y ~ binomial_logit_glm(trials, X, effects, b);
    else y ~ poisson_log_glm(X, effects, b);
  }
}
