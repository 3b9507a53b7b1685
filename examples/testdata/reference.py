"""Computes the numbers in the examples' expect lines without bayesrun. Needs NumPy and SciPy.

Run it as: python examples/testdata/reference.py
"""

import ast
import pathlib
import re

import numpy as np
from scipy import integrate, optimize, special, stats

FOLDER = pathlib.Path(__file__).parent.parent


def lists(example, *names):
    text = (FOLDER / f"{example}.bayes").read_text(encoding="utf-8")
    return [np.array(ast.literal_eval(re.search(rf"^{name} *= (\[.*?\])", text, re.M | re.S)[1])) for name in names]


def columns(file):
    return np.loadtxt(FOLDER / file, delimiter=",", skiprows=1).T


def nodes(lower, upper, count):
    """Gauss-Legendre nodes, and the logs of their weights."""
    x, w = np.polynomial.legendre.leggauss(count)
    return lower + (upper - lower) * (x + 1) / 2, np.log(w * (upper - lower) / 2)


def normalized(log_weights):
    weights = np.exp(log_weights - np.max(log_weights))
    return weights / weights.sum()


def mixed(weights, means, variances):
    """The mean and sd of a mixture."""
    mean = np.sum(weights * means)
    return mean, np.sqrt(np.sum(weights * (variances + (means - mean) ** 2)))


def line(x):
    return np.column_stack([np.ones(len(x)), x])


def least_squares(x, y):
    phi = np.linalg.solve(line(x).T @ line(x), line(x).T @ y)
    return phi, np.sum((y - line(x) @ phi) ** 2)


def ridge(x, y, s2, means, variances):
    matrix = line(x).T @ line(x) + np.diag(s2 / variances)
    return np.linalg.solve(matrix, line(x).T @ y + means * s2 / variances), s2 * np.linalg.inv(matrix)


def invert(x, phi, s2, mu_p, v_p):
    precision = phi[1] ** 2 / s2 + 1 / v_p
    return (phi[1] * (x - phi[0]) / s2 + mu_p / v_p) / precision, 1 / precision


def random_effects(y, v, mu_var, tau):
    """For each tau: the log evidence, and the mean and variance of mu."""
    total = v + tau[:, None] ** 2
    var = 1 / (1 / mu_var + np.sum(1 / total, axis=1))
    mean = var * np.sum(y / total, axis=1)
    evidence = stats.norm.logpdf(y, 0, np.sqrt(total)).sum(axis=1) + (np.log(var / mu_var) + mean**2 / var) / 2
    return evidence, mean, var


def midge():
    (y,) = lists("midge", "y")
    var = 1 / (1 / 0.95**2 + len(y) / 0.13**2)
    theta = stats.norm(var * (1.9 / 0.95**2 + y.sum() / 0.13**2), np.sqrt(var))
    return theta.mean(), theta.std(), theta.ppf(0.025), np.sqrt(var + 0.13**2), theta.sf(1.8)


def midge_summary():
    return midge()[:2]


def prior_sample_size():
    (y,) = lists("prior_sample_size", "y")
    mean, var = (3 * 1.9 + y.sum()) / (3 + len(y)), 0.13**2 / (3 + len(y))
    return mean, var, mean, var + 0.13**2


def sum_of_normals():
    mean, var = 12 * 215 + 11 * 10, 12**2 * 4 + 11**2 * 2.25
    return mean, var, stats.norm.cdf(2720, mean, np.sqrt(var))


def unit_information():
    (y,) = lists("unit_information", "y")
    n, s2 = len(y), y.var()
    psi = stats.gamma((n + 2) / 2, scale=2 / ((n + 1) * s2))
    theta = stats.t(n + 2, y.mean(), np.sqrt(s2 / (n + 2)))
    return psi.mean(), psi.std(), theta.mean(), theta.std(), theta.ppf(0.975)


def regression_mle():
    x, y = columns("cars.csv")
    phi, rss = least_squares(x, y)
    se = np.sqrt(rss / (len(y) - 2) / np.sum((x - x.mean()) ** 2))
    return *phi, rss / len(y), *stats.t.interval(0.95, len(y) - 2, phi[1], se)


def regression_map():
    phi, cov = ridge(*columns("cars.csv"), 15**2, np.array([0, 3]), np.array([25, 1]))
    return *phi, np.sqrt(cov[1, 1])


def inversion():
    return *invert(1.5, (0.5, 0.04), 0.06**2, 20, 4), (1.5 - 0.5) / 0.04, 0.06**2 / 0.04**2


def inversion_fitted():
    x, y = columns("cars.csv")
    phi, rss = least_squares(x, y)
    mean, var = invert(80, phi, rss / len(y), x.mean(), x.var())
    return mean, np.sqrt(var)


def ab_test():
    visitors, buyers = lists("ab_test", "visitors", "buyers")
    a, b, c = (stats.beta(1 + k, 1 + n - k) for n, k in zip(visitors, buyers))

    def integral(f):
        return integrate.quad(f, 0.01, 0.1, epsabs=1e-13)[0]

    return (
        b.mean(),
        integral(lambda p: b.pdf(p) * a.cdf(p)),
        b.mean() * integral(lambda p: a.pdf(p) / p) - 1,
        integral(lambda p: b.cdf(p) * a.sf(p)),  # max(A - B, 0) is the length of the p with B < p < A
        integral(lambda p: b.pdf(p) * a.cdf(p) * c.cdf(p)),
    )


def failure_rate():
    months, running = lists("failure_rate", "months", "running")
    a, b = 1 + np.sum(1 - running), 20 + months.sum()
    return a / b, b / (a - 1), (b / (b + 12)) ** a


def poll():
    first = stats.beta(728, 722)
    return first.mean(), first.std(), first.sf(0.5), (728 - 584) / 1450


def exposure():
    failures, hours = lists("exposure", "failures", "hours")
    a, b = 0.7 + failures, 1 + hours
    evidence = stats.nbinom.logpmf(failures, 0.7, 1 / b).sum()
    return a[0] / b[0], a[9] / b[9], np.sqrt(a[9]) / b[9], stats.nbinom.std(a[9], b[9] / (b[9] + 2)), evidence


def eight_schools():
    y, sigma = lists("eight_schools", "y", "sigma")
    angle, log_step = nodes(0, np.pi / 2, 400)  # under HalfCauchy(5), arctan(tau/5) is uniform
    tau = 5 * np.tan(angle)
    evidence, mean, var = random_effects(y, sigma**2, 25, tau)
    log_weights = evidence + log_step - np.log(np.pi / 2)
    weights = normalized(log_weights)
    pull = sigma[0] ** 2 / (sigma[0] ** 2 + tau**2)
    first = mixed(weights, pull * mean + (1 - pull) * y[0], pull * tau**2 + pull**2 * var)
    return *mixed(weights, mean, var), weights @ tau, *first, np.log(np.exp(log_weights).sum())


def meta_analysis():
    a, n, c, m = lists("meta_analysis", "cases_v", "vaccinated", "cases_c", "controls")
    tau, log_step = nodes(0, 4, 400)
    evidence, mean, var = random_effects(np.log(a / n / (c / m)), 1 / a - 1 / n + 1 / c - 1 / m, 4, tau)
    weights = normalized(evidence + log_step + stats.halfnorm.logpdf(tau, scale=0.5))
    new = var + tau**2
    helps = weights @ stats.norm.cdf(0, mean, np.sqrt(new))
    return *mixed(weights, mean, var), weights @ tau, mixed(weights, mean, new)[1], weights @ np.exp(mean + var / 2), helps


def varying_intercepts():
    subject, day, y = columns("sleep.csv")
    X = np.column_stack([np.ones(len(y)), day, subject[:, None] == np.unique(subject)])  # mu, slope, alpha - mu
    y = y - 250
    rows = []
    for tau, log_tau_step in zip(*nodes(10, 130, 80)):
        for sigma, log_sigma_step in zip(*nodes(20, 48, 50)):
            prior = np.array([100**2, 20**2] + [tau**2] * 18)
            cov = np.linalg.inv(X.T @ X / sigma**2 + np.diag(1 / prior))
            mean = cov @ X.T @ y / sigma**2
            log_det = 2 * len(y) * np.log(sigma) + np.log(prior).sum() - np.linalg.slogdet(cov)[1]
            log_density = -(log_det + y @ (y - X @ mean) / sigma**2 + (tau**2 + sigma**2) / 50**2) / 2
            rows.append((log_density + log_tau_step + log_sigma_step, tau, sigma, mean[1], cov[1, 1], 250 + mean[0] + mean[2]))
    log_weights, tau, sigma, slope, slope_var, first = np.array(rows).T
    weights = normalized(log_weights)
    return *mixed(weights, slope, slope_var), weights @ tau, weights @ sigma, weights @ first


def forecast():
    (drift, log_drift_step), (noise, log_noise_step) = nodes(0, 250, 200), nodes(0, 250, 200)
    drift = drift[:, None]
    log_weights = log_drift_step[:, None] + log_noise_step - (drift / 100) ** 2 / 2 - (noise / 200) ** 2 / 2
    level, ahead = 1000, 500**2
    for flow in columns("nile.csv")[1]:
        log_weights = log_weights + stats.norm.logpdf(flow, level, np.sqrt(ahead + noise**2))
        gain = ahead / (ahead + noise**2)
        level, var = level + gain * (flow - level), (1 - gain) * ahead
        ahead = var + drift**2
    weights = normalized(log_weights)
    later = mixed(weights, level, var + 10 * drift**2 + noise**2)
    return np.sum(weights * drift), np.sum(weights * noise), mixed(weights, level, var)[1], *later


def calibration():
    x, y = lists("calibration", "amount", "density")
    phi, rss = least_squares(x, y)
    n, grid = len(x), np.linspace(0, 1, 1_000_001)
    scale = np.sqrt(rss / (n - 2) * (1 + 1 / n + (grid - x.mean()) ** 2 / np.sum((x - x.mean()) ** 2)))
    weights = normalized(stats.t.logpdf(0.35, n - 2, phi[0] + phi[1] * grid, scale))
    return *mixed(weights, grid, 0), np.interp(0.975, np.cumsum(weights) - weights / 2, grid)


def map_solutions():
    """Every solution of the coupled equations, as (log density, phi0, phi1, s2)."""
    x, w = lists("map_two_solutions", "x", "w")
    variances = np.array([1, 0.3**2])

    def coefficients(s2):
        return ridge(x, w, s2, np.zeros(2), variances)[0]

    def gap(s2):
        return np.mean((w - line(x) @ coefficients(s2)) ** 2) - s2

    grid = np.geomspace(1e-4, 1e4, 2000)
    for low, high in zip(grid, grid[1:]):
        if gap(low) > 0 > gap(high):  # the other way round, it is a saddle
            s2 = optimize.brentq(gap, low, high)
            phi = coefficients(s2)
            yield -len(w) * np.log(s2) / 2 - np.sum(phi**2 / variances) / 2, *phi, s2


def map_two_solutions():
    return max(map_solutions())[1:]


def hermite(count, dimensions):
    """A product Gauss-Hermite rule for integrals over all of space: its nodes, and the logs of their weights."""
    z, w = np.polynomial.hermite_e.hermegauss(count)
    index = np.indices([count] * dimensions).reshape(dimensions, -1).T
    return z[index], (np.log(w) + z**2 / 2)[index].sum(axis=1)


def logit_nodes(X, successes, trials, tau, count):
    """Nodes for the coefficients of a binomial logit whose rows have Normal effects of sd tau, and their log weights."""
    effects, log_weights = hermite(30 if tau else 1, 1)
    log_weights = log_weights + stats.norm.logpdf(effects[:, 0])

    def log_density(b):
        p = special.expit((b @ X.T)[..., None] + tau * effects[:, 0])
        rows = special.logsumexp(stats.binom.logpmf(successes[:, None], trials[:, None], p) + log_weights, axis=-1)
        return rows.sum(axis=-1) + stats.norm.logpdf(b, 0, 2.5).sum(axis=-1)

    mode = optimize.minimize(lambda b: -log_density(b), np.zeros(X.shape[1])).x
    p = special.expit(X @ mode)
    precision = X.T @ (X / (1 / (trials * p * (1 - p)) + tau**2)[:, None]) + np.eye(len(mode)) / 2.5**2
    root = np.linalg.cholesky(np.linalg.inv(precision))
    z, log_rule = hermite(count, len(mode))
    b = mode + z @ root.T
    return b, log_density(b) + log_rule + np.log(np.diag(root)).sum()


def logistic():
    visitors, signed_up, mobile, returning, discount = lists("logistic", "visitors", "signed_up", "mobile", "returning", "discount")
    X = np.column_stack([np.ones(12), mobile, returning, discount, mobile * discount])
    b, log_weights = logit_nodes(X, signed_up, visitors, 0, 7)
    weights = normalized(log_weights)
    return *mixed(weights, b[:, 3], 0), weights @ np.exp(b[:, 2]), special.logsumexp(log_weights)


def mixed_logistic():
    sown, grown, seed, extract = lists("mixed_logistic", "sown", "grown", "seed73", "cucumber")
    X = np.column_stack([np.ones(21), seed, extract, seed * extract])
    taus, log_rule = nodes(0, 1.4, 20)
    b, log_weights = map(np.array, zip(*(logit_nodes(X, grown, sown, tau, 5) for tau in taus)))
    log_weights += (log_rule + stats.halfnorm.logpdf(taus))[:, None]
    weights = normalized(log_weights)
    return *mixed(weights, b[..., 2], 0), weights.sum(axis=1) @ taus, special.logsumexp(log_weights)


def change_point():
    year, flow = columns("nile.csv")
    lasts, log_weights, drops = np.arange(1871, 1970), [], []
    for last in lasts:
        X = np.column_stack([year <= last, year > last]).astype(float)
        shape = 20000 / 2 * (np.eye(100) + 4 * X @ X.T)
        log_weights.append(stats.multivariate_t.logpdf(flow, np.full(100, 900), shape, df=4) - np.log(99))
        drops.append([1, -1] @ np.linalg.solve(X.T @ X + np.eye(2) / 4, X.T @ (flow - 900)))
    weights = normalized(np.array(log_weights))
    return weights @ lasts, weights[lasts == 1898][0], weights @ drops, special.logsumexp(log_weights)


def choosing_predictors():
    *ingredients, heat = lists("choosing_predictors", "x1", "x2", "x3", "x4", "heat")
    X, y, g = np.column_stack([x - x.mean() for x in ingredients]), heat - heat.mean(), 13
    subsets = np.array([[number >> k & 1 for k in range(4)] for number in range(16)])
    fits = np.array([np.linalg.lstsq(X * z, y, rcond=None)[0] for z in subsets])
    unexplained = ((y - fits @ X.T) ** 2).sum(axis=1) / (y @ y)
    weights = normalized((12 - subsets.sum(axis=1)) / 2 * np.log(1 + g) - 6 * np.log(1 + g * unexplained))
    return weights @ subsets[:, 0], weights @ subsets[:, 2], weights @ fits[:, 0] * g / (1 + g), weights[3]


if __name__ == "__main__":
    for path in sorted(FOLDER.glob("*.bayes")):
        subjects = re.findall(r"^expect (.*?) *=", path.read_text(encoding="utf-8"), re.M)
        for subject, value in zip(subjects, globals()[path.stem](), strict=True):
            print(f"{path.name}: {subject} = {value:.9g}")
