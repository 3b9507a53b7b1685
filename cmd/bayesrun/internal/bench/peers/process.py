"""scikit-learn's point estimate of a Gaussian process's length and noise. Prints the seconds taken to fit, and the noise's sd."""
import sys
import time

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

if sys.argv[1] != "probe":
    x, y = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1, unpack=True)
    start = time.perf_counter()
    fitted = GaussianProcessRegressor(RBF() + WhiteKernel()).fit(x[:, None], y)
    print(time.perf_counter() - start, np.sqrt(fitted.kernel_.k2.noise_level))
