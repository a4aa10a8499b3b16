"""`Classifier` and `Regressor` as scikit-learn estimators. Only this module needs scikit-learn."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from bplab.estimators.models import Classifier, Regressor
from bplab.i18n import _
from bplab.tables.table import Table, name_inputs

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    message = _("bplab.sklearn needs scikit-learn 1.6 or later: pip install --upgrade scikit-learn")
    raise ImportError(message) from error


@dataclass(eq=False, repr=False)
class _BPEstimator(BaseEstimator):
    # scikit-learn finds an estimator's parameters in the signature of __init__, so each must be a field.
    units: int | Sequence[int] | None = None
    _: KW_ONLY
    activation: object = None
    output: object = None
    init: object = None
    rate: object = None
    epochs: int | None = None
    batch_size: int | Literal["auto"] | None = "auto"
    loss: object = None
    optimizer: object = None
    penalty: float | None = None
    target_error: float | None = None
    shuffle: bool = True
    scale: str | None = "standard"
    random_state: int | np.random.RandomState | None = 0

    def _get_settings(self) -> dict[str, Any]:
        settings = self.get_params(deep=False)
        if self.batch_size == "auto":  # None is accumulated BP, so it cannot stand for the default
            del settings["batch_size"]
        state = settings.pop("random_state")
        seed = state if isinstance(state, int | np.integer) else check_random_state(state).randint(2**31 - 1)
        return settings | {"seed": seed}

    def _validate_inputs(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=float)


class BPClassifier(ClassifierMixin, _BPEstimator):
    """A classifier for numeric arrays, with the parameters of `bp.Classifier.fit`.

    None ("auto" for `batch_size`) stands for a parameter's default, and `random_state` is the seed.
    `model_` is the fitted Classifier.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, labels = validate_data(self, X, y, dtype=float)
        check_classification_targets(labels)
        self.classes_, class_indices = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(_("y has only one class: add samples of another."))
        self.model_ = Classifier.fit(Table(name_inputs(inputs), class_indices), **self._get_settings())
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        inputs = self._validate_inputs(X)
        return self.classes_[self.model_.predict(inputs)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the outputs, rescaled so that each row's sum to 1. They are not calibrated."""
        inputs = self._validate_inputs(X)
        network = self.model_.network
        low, high = network.output.targets
        outputs = (network.forward(self.model_.encoder.transform(inputs)) - low) / (high - low)
        scores = np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs
        scores = np.maximum(scores, np.finfo(float).tiny)
        return scores / scores.sum(axis=1, keepdims=True)


class BPRegressor(RegressorMixin, _BPEstimator):
    """A regressor for numeric arrays, with the parameters of `bp.Regressor.fit`.

    None stands for a parameter's default, and `random_state` is the seed. `model_` is the fitted Regressor.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, labels = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=2)
        self.model_ = Regressor.fit(Table(name_inputs(inputs), labels), **self._get_settings())
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        inputs = self._validate_inputs(X)
        return self.model_.predict(inputs)
