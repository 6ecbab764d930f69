"""The Python side of the comparison, driven by main.go.

Each line of input is "TASK N D", which sets up a task, or "time SECONDS", which
repeats it for about that long and prints the best time of one call.
"gp N FILE" fits the first N rows of FILE and predicts the rest (see models.go).
"""

import json
import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
import scipy
import sklearn
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dposv
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import ARDRegression, BayesianRidge
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info

Array = NDArray[np.float64]
Task = Callable[[], object]


def solve_shifted(gram: Array, b: Array) -> Array:
    gram.flat[:: len(gram) + 1] += 1
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    solution: Array = cho_solve(factor, b, check_finite=False)
    return solution


def bare(x: Array, y: Array) -> Task:
    """Ridge regression alone: no checks, no intercept and no variances."""
    if x.shape[0] < x.shape[1]:
        return lambda: solve_shifted(x @ x.T, y) @ x
    return lambda: solve_shifted(x.T @ x, y @ x)


def learned(x: Array, y: Array) -> Task:
    return lambda: BayesianRidge().fit(x, y)


def ard(x: Array, y: Array) -> Task:
    return lambda: ARDRegression().fit(x, y)


def batch(x: Array, y: Array) -> Task:
    model = BayesianRidge().fit(x, y)
    return lambda: model.predict(x, return_std=True)


def single(x: Array, y: Array) -> Task:
    model, rows = BayesianRidge().fit(x, y), list(x[:, None, :])
    return lambda: [model.predict(row, return_std=True) for row in rows]


def online(x: Array, y: Array) -> Task:
    """Predict each row with its variance, then learn it by Sherman-Morrison."""
    mean, cov = np.zeros(x.shape[1]), np.eye(x.shape[1])

    def run() -> None:
        nonlocal mean, cov
        for row, target in zip(x, y, strict=True):
            spread = cov @ row
            gain = spread / (1 + row @ spread)
            mean += gain * (target - row @ mean)
            cov -= gain[:, None] * spread

    return run


def forgetting(x: Array, y: Array) -> Task:
    """Decay the sums, solve for a row's mean and variance, then add the row."""
    gamma, d = 0.99, x.shape[1]
    gram, cross = np.zeros((d, d)), np.zeros(d)

    def run() -> tuple[float, float]:
        nonlocal gram, cross
        for row, target in zip(x, y, strict=True):
            gram *= gamma
            cross *= gamma
            precision = gram.copy()
            precision.flat[:: d + 1] += 1
            spread = dposv(precision.T, row, lower=True, overwrite_a=True)[1]
            prediction = spread @ cross, 1 + spread @ row
            gram += row[:, None] * row
            cross += target * row
        return prediction

    return run


def set_up(name: str, n: int, d: int) -> Task:
    rng = np.random.default_rng(1)
    x, coef = rng.standard_normal((n, d)), rng.standard_normal(d)
    if name == "ard":
        coef[20:] = 0
    tasks = (bare, learned, ard, batch, single, online, forgetting)
    prepare = next(task for task in tasks if task.__name__ == name)
    return prepare(x, x @ coef + rng.standard_normal(n))


def gaussian_process(n: int, path: str) -> list[float]:
    table = np.loadtxt(path, delimiter=",")
    x = StandardScaler().fit(table[:n, :-1]).transform(table[:, :-1])
    kernel = ConstantKernel() * RBF(np.ones(x.shape[1])) + WhiteKernel(0.1)
    model = GaussianProcessRegressor(kernel, normalize_y=True)
    start = time.perf_counter()
    with warnings.catch_warnings():
        # The length scale of an input that does not matter ends at its bound.
        warnings.filterwarnings("ignore", "The optimal value", ConvergenceWarning)
        model.fit(x[:n], table[:n, -1])
    seconds = time.perf_counter() - start
    mean, std = model.predict(x[n:], return_std=True)
    return [seconds, *np.column_stack([mean, std, np.zeros_like(mean)]).ravel()]


def best_time(task: Task, seconds: float) -> float:
    best, end = float("inf"), time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or best == float("inf"):
        task()
        best = min(best, time.perf_counter() - start)
    return best


def describe() -> str:
    blas = next(p for p in threadpool_info() if p["user_api"] == "blas")
    return (
        f"NumPy {np.__version__}, SciPy {scipy.__version__}, "
        f"scikit-learn {sklearn.__version__}, {blas['internal_api']} {blas['version']} "
        f"({blas.get('architecture', 'unknown')} kernels, {blas['num_threads']} threads)"
    )


def main() -> None:
    print(describe(), flush=True)
    task: Task = describe
    for line in sys.stdin:
        name, *args = line.rstrip("\n").split(" ", 2)
        if name == "time":
            print(best_time(task, float(args[0])), flush=True)
        elif name == "gp":
            print(json.dumps(gaussian_process(int(args[0]), args[1])), flush=True)
        else:
            task = set_up(name, int(args[0]), int(args[1]))
            print("ready", flush=True)


if __name__ == "__main__":
    main()
