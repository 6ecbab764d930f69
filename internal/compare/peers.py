"""The Python side of the speed comparison, driven by main.go.

Each line of input is "TASK N D", which sets up a task, or "time SECONDS", which
repeats it for about that long and prints the best time of one call.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import scipy
import sklearn
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from sklearn.linear_model import ARDRegression, BayesianRidge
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


def set_up(name: str, n: int, d: int) -> Task:
    rng = np.random.default_rng(1)
    x, coef = rng.standard_normal((n, d)), rng.standard_normal(d)
    if name == "ard":
        coef[20:] = 0
    tasks = {f.__name__: f for f in (bare, learned, ard, batch, single, online)}
    return tasks[name](x, x @ coef + rng.standard_normal(n))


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
        name, *args = line.split()
        if name == "time":
            print(best_time(task, float(args[0])), flush=True)
        else:
            task = set_up(name, int(args[0]), int(args[1]))
            print("ready", flush=True)


if __name__ == "__main__":
    main()
