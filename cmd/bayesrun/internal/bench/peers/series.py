"""statsmodels' Kalman smoother on a local level. Prints the seconds taken to smooth, and the first level."""
import sys
import time

import numpy as np
from statsmodels.tsa.statespace.structural import UnobservedComponents

if sys.argv[1] != "probe":
    y = np.loadtxt(sys.argv[1], skiprows=1)
    start = time.perf_counter()
    model = UnobservedComponents(y, "local level")
    model.ssm.initialize_known(np.zeros(1), np.array([[1e6]]))
    smoothed = model.smooth([1.0, 0.01], return_ssm=True)
    print(time.perf_counter() - start, smoothed.smoothed_state[0, 0])
