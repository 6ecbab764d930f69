"""Print scikit-learn's side of the figures in docs/accuracy.md and the tests."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert
from sklearn.linear_model import ARDRegression, BayesianRidge

Array = NDArray[np.float64]


def print_diabetes() -> None:
    """Maximise the bare evidence; the Helmert rows integrate out the intercept."""
    path = Path(__file__).parent.parent / "diabetes" / "diabetes.csv"
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    rows = helmert(len(table)) @ table
    no_hyperpriors = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0)
    model = BayesianRidge(
        tol=1e-13, max_iter=100_000, fit_intercept=False, **no_hyperpriors
    ).fit(rows[:, :-1], rows[:, -1])
    print(f"alpha_ {model.alpha_:.12g}\nlambda_ {model.lambda_:.12g}")
    print("coef_", ", ".join(f"{c:.12g}" for c in model.coef_))


def observe(rng: np.random.Generator, x: Array, coef: Array) -> Array:
    return x @ coef + rng.standard_normal(len(x))


def covered(model: Any, x: Array, y: Array) -> float:
    mean, std = model.predict(x, return_std=True)
    return float(np.mean(np.abs(y - mean) <= 1.959964 * std))


def print_coverage(n: int, d: int, trials: int = 1000) -> None:
    rng = np.random.default_rng(23)
    total = np.zeros(2)
    for _ in range(trials):
        x, at = rng.standard_normal((n, d)), rng.standard_normal((10, d))
        coef = rng.standard_normal(d)
        model = BayesianRidge().fit(x, observe(rng, x, coef))
        total += [covered(model, rows, observe(rng, rows, coef)) for rows in (at, x)]
    new, training = total / trials
    print(f"BayesianRidge {n}x{d}: {new:.3f} at new, {training:.3f} at training rows")


def print_ard(n: int, d: int, relevant: int, trials: int = 150) -> None:
    rng = np.random.default_rng(33)
    total = np.zeros(2)
    for _ in range(trials):
        x, at = rng.standard_normal((n, d)), rng.standard_normal((20, d))
        coef = np.zeros(d)
        coef[:relevant] = rng.uniform(1, 3, relevant) * rng.choice([-1, 1], relevant)
        model = ARDRegression().fit(x, observe(rng, x, coef))
        false_features = float(np.count_nonzero(model.coef_[relevant:]))
        total += [covered(model, at, observe(rng, at, coef)), false_features]
    coverage, false = total / trials
    print(f"ARDRegression {n}x{d}: coverage {coverage:.3f}, {false:.1f} false features")


if __name__ == "__main__":
    print_diabetes()
    for shape in [(8, 2), (15, 8), (30, 25), (20, 100)]:
        print_coverage(*shape)
    print_ard(30, 100, 2)
    print_ard(100, 20, 2)
