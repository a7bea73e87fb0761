"""Grown rules as a scikit-learn estimator."""

import os
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from meps._cases.cells import as_cell
from meps._cases.spaces import CaseSpace, ClassSpace
from meps._encoding.bins import MAX_BINS
from meps._util import checks
from meps.tables import features, growing, labels


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier whose model is a list of rules that add up. It needs no tuning.

    It needs the extra ``sklearn``, and takes arrays, and DataFrames with text, categories and
    missing cells. It leaves out no column or row, and text that training did not see twice counts
    as missing. After `fit`, ``agent_`` is the `RuleAgent` with the rules, and ``classes_`` has the
    classes.

    Args:
        max_rules: The most tails. By default, validation within the training rows decides.
        bodies: The most clips in a tail.
        bins: How many intervals a column of numbers is cut into. By default there are 16 to 64.
        n_jobs: Threads, or -1 for one on each core. The result does not depend on them.
        random_state: The seed of the inner folds and the search.

    >>> frame = pd.read_csv("examples/houseplants.csv")
    >>> cases, diagnoses = frame.drop(columns=["plant", "diagnosis"]), frame["diagnosis"]
    >>> model = RuleClassifier(max_rules=5, random_state=0).fit(cases, diagnoses)
    >>> model.agent_.num_tails, str(model.predict(cases)[0])
    (5, 'overwatered')
    """

    def __init__(
        self,
        *,
        max_rules: int | None = None,
        bodies: int = growing.BODIES,
        bins: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.max_rules, self.bodies, self.bins = max_rules, bodies, bins
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:  # noqa: N803
        """Grow the rules.

        Args:
            X: A row for each case.
            y: Their classes.
            sample_weight: A weight for each row. Whole numbers count as so many rows, so write
                weights that only stress some rows as fractions. Those are scaled to a mean of 1.

        Returns:
            The estimator.

        Raises:
            ValueError: For one class, a target that is a quantity, or too large a table.
        """
        jobs = checks.whole("n_jobs", 1 if self.n_jobs is None else self.n_jobs, -(2**31))
        threads = jobs if jobs >= 0 else max((os.cpu_count() or 1) + 1 + jobs, 1)
        seed = int(check_random_state(self.random_state).randint(2**31))
        growth = growing.Growth.of(self.bodies, self.max_rules, seed, threads)
        if y is None:
            raise ValueError("RuleClassifier requires y to be passed, but the target y is None")
        table = self._table(X, reset=True)
        growing.require_small(*table.shape)
        classes, answers = _classes_of(y)
        weights = _weights_of(sample_weight)
        check_consistent_length(table, answers, weights)

        names = [f"x{at}" for at in range(table.shape[1])]
        if hasattr(self, "feature_names_in_"):
            names = list(self.feature_names_in_)
        if len(set(names)) < len(names):
            raise ValueError("two columns have the same name; rename one")
        rows = len(table) if weights is None or (weights % 1).any() else weights.sum()
        bins = growing.default_bins(rows)
        bins = bins if self.bins is None else checks.whole("bins", self.bins, 2, MAX_BINS)
        space = CaseSpace(features.columns_of(table, names, weights, bins), (), (), None)
        target = ClassSpace(
            str(as_cell(getattr(y, "name", None))) or "class",
            [str(as_cell(each)) for each in classes],
            int(np.bincount(answers, weights).argmax()),
            are_text=isinstance(classes[0], str),
        )
        training = features.encode(table, space.columns), answers
        self.agent_ = growing.grow(space, target, training, growth, weights=weights)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:  # noqa: N803
        """Give the probability of each class.

        Args:
            X: A row for each case, with the columns of training.

        Returns:
            An array of the shape (rows, classes), with the classes in the order of ``classes_``.
        """
        check_is_fitted(self, "agent_")
        spaces: Any = self.agent_.env_spaces
        rows = features.encode(self._table(X, reset=False), spaces[0].columns)
        return self.agent_.class_probabilities(rows)

    def predict(self, X: Any) -> NDArray[Any]:  # noqa: N803
        """Give the likeliest class of each row.

        Args:
            X: A row for each case, with the columns of training.

        Returns:
            One of ``classes_`` for each row.
        """
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]  # type: ignore[no-any-return]

    def _table(self, given: Any, *, reset: bool) -> Any:
        """Return a DataFrame, or an array of numbers."""
        table = given
        if not isinstance(given, pd.DataFrame):
            if isinstance(given, list | tuple) and np.asarray(given).dtype.kind in "US":
                # NumPy would turn the numbers beside the text into text too.
                given = np.array(given, object)
            table = check_array(given, dtype=None, ensure_all_finite=False, estimator=self)
            if table.dtype.kind not in "iuf":
                table = pd.DataFrame(table)
        elif 0 in given.shape:
            raise ValueError(f"the table has the shape {given.shape}; give rows and columns")
        validate_data(self, given, reset=reset, skip_check_array=True)
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _classes_of(target: Any) -> tuple[NDArray[Any], NDArray[np.int32]]:
    values = column_or_1d(target, warn=True)
    if (is_missing := pd.isna(values)).any():
        raise ValueError(
            f"y contains NaN or no class, as in row {is_missing.argmax()}; drop those rows"
        )
    positions, distinct = pd.factorize(values)
    if distinct.dtype.kind == "f" and not np.isfinite(distinct).all():
        raise ValueError("y contains infinity, which is no class")
    is_numeric = distinct.dtype.kind in "iuf"
    if (is_numeric and (distinct % 1).any()) or labels.are_too_many(len(distinct), len(values)):
        raise ValueError(
            f"Unknown label type: y has {len(distinct):,} values in {len(values):,} rows, and "
            "looks continuous. This is a classifier; group the values, as pandas.qcut does"
        )
    check_classification_targets(distinct[:2])
    if len(distinct) < 2:
        raise ValueError(f"y has only one class, {distinct[0]!r}, so there is nothing to learn")
    classes, places = np.unique(distinct, return_inverse=True)
    return classes, places[positions].astype(np.int32)


def _weights_of(given: Any) -> NDArray[np.float64] | None:
    if given is None:
        return None
    weights = check_array(given, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.ndim != 1 or (weights < 0).any():
        raise ValueError("sample_weight must have one number for each row, and none below zero")
    if not weights.any():
        raise ValueError("sample_weight is zero for all rows; give some a weight")
    return weights  # type: ignore[no-any-return]
