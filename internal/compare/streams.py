"""One pass of Vowpal Wabbit's logistic regression, driven by streams.go.

The questions and answers are those of boosting.py.
"""

import json
import sys
from urllib.parse import quote

import vowpalwabbit

Row = list[float | str | None]


def features(row: Row) -> str:
    return "| " + " ".join(
        f"f{j}={quote(v)}" if isinstance(v, str) else f"f{j}:{v}"
        for j, v in enumerate(row)
        if v is not None
    )


def main() -> None:
    print(f"Vowpal Wabbit {vowpalwabbit.__version__}", flush=True)
    for line in sys.stdin:
        split = json.loads(line)
        model = vowpalwabbit.Workspace(
            loss_function="logistic", link="logistic", quiet=True
        )
        for row, y in zip(split["Train"], split["Y"], strict=True):
            model.learn(f"{2 * y - 1} {features(row)}")
        means = [model.predict(features(row)) for row in split["Test"]]
        print(json.dumps({"Means": means}), flush=True)


if __name__ == "__main__":
    main()
