"""Decision trees that vote."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numba import njit

from rigside_models.predictors import Chances, Counts, Floats, Predictor

_LEAF = -1


@njit(cache=True)
def _votes(features: Floats, roots: Counts, nodes: Counts, thresholds: Floats, sizes: Counts) -> Chances:
    votes = np.zeros(sizes[1])
    for root in roots:
        node = root
        while nodes[node, 0] != _LEAF:
            node = node + 1 if features[nodes[node, 0]] <= thresholds[node] else nodes[node, 1]
        votes[nodes[node, 1]] += 1 / len(roots)
    return votes


@dataclass
class Forest(Predictor):
    """A node is a feature and the node for values over its threshold, or else -1 and a class.

    The node for the other values is the next. `sizes` are the numbers of features and of classes.
    """

    roots: Counts
    nodes: Counts
    thresholds: Floats
    sizes: Counts
    shapes: ClassVar = {"roots": "t", "nodes": "n2", "thresholds": "n", "sizes": "2"}
    _predict = staticmethod(_votes)

    @classmethod
    def of(cls, fitted: Any) -> Self:
        """From one of scikit-learn's forests, grown depth first."""
        trees = [each.tree_ for each in fitted.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        nodes = [
            np.where(
                tree.children_right < 0,
                [np.full(tree.node_count, _LEAF), tree.value[:, 0].argmax(axis=1)],
                [tree.feature, root + tree.children_right],
            ).T
            for root, tree in zip(roots, trees, strict=True)
        ]
        thresholds = np.concatenate([tree.threshold for tree in trees])
        return cls(roots, np.vstack(nodes), thresholds, np.array([fitted.n_features_in_, fitted.n_classes_]))

    def _adds_up(self) -> bool:
        """Every step leads onwards, and so every way ends at a leaf."""
        if len(self.sizes) != 2:
            return False
        self.lengths["f"], self.lengths["c"] = self.sizes.tolist()
        (asked, then), count = self.nodes.T, len(self.nodes)
        is_leaf = (asked == _LEAF) & (then >= 0) & (then < self.lengths["c"])
        is_fork = (asked >= 0) & (asked < self.lengths["f"]) & (then > np.arange(count)) & (then < count)
        has_roots = self.roots.min() >= 0 and self.roots.max() < count
        return bool((is_leaf | is_fork).all() and has_roots and self.lengths["c"] <= 10_000)
