"""Compare default training with scikit-learn's linear model and MLP, on the same folds and the same inputs.

Usage: python benchmarks/accuracy.py [FILE:LABEL ...]

The score is held-out accuracy, or R² for regression, in points. The exit status is 1 if bplab trails the
better peer by more than 3 points on a table, or by more than 1 on average.
"""

import sys
import time
import warnings

import numpy as np
from sklearn import datasets
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, r2_score
from sklearn.neural_network import MLPClassifier, MLPRegressor

import bplab as bp


def load_tables(arguments):
    yield "iris", bp.Table(*datasets.load_iris(return_X_y=True))
    yield "wine", bp.wine()
    yield "breast cancer", bp.breast_cancer()
    yield "digits", bp.digits()
    yield "diabetes", bp.Table(*datasets.load_diabetes(return_X_y=True))
    for argument in arguments:
        path, _separator, label = argument.rpartition(":")
        yield path.replace("\\", "/").rpartition("/")[2], bp.read_table(path, label)


def score_peer(peer, result):
    """Return the score of `peer` on the folds of `result`, and its seconds, without those of encoding."""
    table, seconds = result.table, 0
    predicted = np.empty(len(table))
    for fold, model in enumerate(result.models):
        encoder, is_test = model.encoder, result.fold == fold
        training, test = encoder.transform(table[~is_test]), encoder.transform(table[is_test])
        start = time.perf_counter()
        peer.fit(training.x, training.labels if table.classes else training.targets[:, 0])
        predicted[is_test] = peer.predict(test.x) * encoder.target_scale + encoder.target_offset
        seconds += time.perf_counter() - start
    if table.classes:
        return 100 * accuracy_score(
            [table.classes.index(label) for label in table.labels], predicted
        ), seconds
    return 100 * r2_score(table.labels, predicted), seconds


def main():
    warnings.simplefilter("ignore")
    print(f"{'table':28}{'rows':>6}{'bplab':>8}{'linear':>8}{'MLP':>8}{'bplab s':>9}{'MLP s':>8}")
    differences = []
    for name, table in load_tables(sys.argv[1:]):
        bp.cross_validate(table[:: len(table) // 100], 2)  # loads or compiles the kernels
        start = time.perf_counter()
        result = bp.cross_validate(table)
        seconds = time.perf_counter() - start
        score = 100 * (result.accuracy if table.classes else result.r2)
        linear, _seconds = score_peer(LogisticRegression(max_iter=1000) if table.classes else Ridge(), result)
        mlp, mlp_seconds = score_peer(
            (MLPClassifier if table.classes else MLPRegressor)(random_state=0), result
        )
        differences.append(score - max(linear, mlp))
        print(
            f"{name:28.28}{len(table):6}{score:8.1f}{linear:8.1f}{mlp:8.1f}{seconds:9.2f}{mlp_seconds:8.2f}",
            flush=True,
        )
    print(f"Against the better peer: mean {np.mean(differences):+.1f}, worst {min(differences):+.1f} points.")
    return int(min(differences) < -3 or np.mean(differences) < -1)


if __name__ == "__main__":
    sys.exit(main())
