"""Boosted trees, driven by boosting.go.

Each line of input is a split as JSON, and so is its answer; boosting.go has both types.
"""

import json
import math
import sys
import time
from collections.abc import Callable

import catboost

Row = list[float | str | None]


def pool(rows: list[Row], labels: list[int], y: list[float] | None = None) -> object:
    gaps = ["" if j in labels else math.nan for j in range(len(rows[0]))]
    filled = [[gaps[j] if v is None else v for j, v in enumerate(row)] for row in rows]
    return catboost.Pool(filled, y, cat_features=labels, thread_count=1)


def number(train: object, test: object) -> tuple[float, list[float]]:
    model = catboost.CatBoostRegressor(
        iterations=500,
        max_ctr_complexity=1,
        one_hot_max_size=10,
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
    )
    start = time.process_time()
    model.fit(train)
    return time.process_time() - start, model.predict(test, thread_count=1).tolist()


# For each kind of target: the CPU seconds of a fit, and the test rows' means.
KINDS: dict[str, Callable[[object, object], tuple[float, list[float]]]] = {
    "number": number,
}


def main() -> None:
    print(f"CatBoost {catboost.__version__}", flush=True)
    for line in sys.stdin:
        split = json.loads(line)
        train = pool(split["Train"], split["Labels"], split["Y"])
        test = pool(split["Test"], split["Labels"])
        seconds, means = KINDS[split["Kind"]](train, test)
        print(json.dumps({"Seconds": seconds, "Means": means}), flush=True)


if __name__ == "__main__":
    main()
