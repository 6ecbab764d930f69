"""Boosted trees on the tables of a service, driven by service_peer.go.

Each line of input is a split as JSON, and so is its answer; the Go side has both types.
"""

import json
import math
import sys
import time
from typing import Any

import catboost
import lightgbm
import numpy as np

Split = dict[str, Any]


def pool(split: Split, side: str, y: list[float] | None = None) -> object:
    labels = split["Labels"]
    gaps = ["" if j in labels else math.nan for j in range(len(split[side][0]))]
    rows = [
        [gaps[j] if v is None else v for j, v in enumerate(row)] for row in split[side]
    ]
    return catboost.Pool(rows, y, cat_features=labels, thread_count=1)


def means(split: Split) -> dict[str, object]:
    """Fit CatBoost at its defaults."""
    loss, scale = {
        "binary": ("Logloss", "Probability"),
        "counts": ("Poisson", "Exponent"),
    }.get(split["Kind"], ("RMSE", "RawFormulaVal"))
    model = catboost.CatBoost(
        {
            "loss_function": loss,
            "thread_count": 1,
            "verbose": False,
            "allow_writing_files": False,
        }
    )
    train = pool(split, "Train", split["Y"])
    start = time.process_time()
    model.fit(train)
    seconds = time.process_time() - start
    predicted = model.predict(pool(split, "Test"), scale, thread_count=1)
    if split["Kind"] == "binary":
        predicted = predicted[:, 1]
    return {"Seconds": seconds, "Means": predicted.tolist()}


def matrix(split: Split, side: str) -> object:
    """Number the labels as in training. A gap or an unseen label is NaN."""
    rows = [list(row) for row in split[side]]
    for j in split["Labels"]:
        seen = sorted({row[j] for row in split["Train"]} - {None})
        codes = {label: code for code, label in enumerate(seen)}
        for row in rows:
            row[j] = codes.get(row[j])
    return np.array(rows, dtype=float)


def quantiles(split: Split) -> dict[str, object]:
    """Fit a LightGBM model for each level."""
    train, test = matrix(split, "Train"), matrix(split, "Test")
    y = np.array(split["Y"], dtype=float)
    seconds = 0.0
    predicted = []
    for level in split["Levels"]:
        settings = {
            "objective": "quantile",
            "alpha": level,
            "learning_rate": 0.05,
            "num_threads": 1,
            "verbose": -1,
        }
        start = time.process_time()
        data = lightgbm.Dataset(train, y, categorical_feature=split["Labels"])
        model = lightgbm.train(settings, data, num_boost_round=300)
        seconds += time.process_time() - start
        predicted.append(model.predict(test, num_threads=1).tolist())
    return {"Seconds": seconds, "Quantiles": predicted}


def main() -> None:
    print(
        f"CatBoost {catboost.__version__}, LightGBM {lightgbm.__version__}", flush=True
    )
    for line in sys.stdin:
        split = json.loads(line)
        answer = quantiles(split) if split["Levels"] else means(split)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
