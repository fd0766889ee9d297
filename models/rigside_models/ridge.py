"""Kernel ridge classification, for the few hundred samples that a person can collect."""

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from rigside_models.classifier import ArrayClassifier, fit_sharpness, mean_and_scale
from rigside_models.predictors import Counts, Floats, KernelRidge


class KernelRidgeClassifier(ArrayClassifier):
    """Tunes itself: ridge regression gives its leave-one-out answers without fitting again.

    `gammas` are per feature, on standardised features.
    """

    def __init__(
        self, gammas: tuple[float, ...] = (0.1, 0.4), alphas: tuple[float, ...] = (1e-3, 1e-2, 0.1, 1)
    ) -> None:
        self.gammas = gammas
        self.alphas = alphas

    def _fit(self, samples: Floats, classes: Counts) -> KernelRidge:
        mean, scale = mean_and_scale(samples)
        standard = (samples - mean) / scale
        distances = euclidean_distances(standard, squared=True) / samples.shape[1]
        targets = np.eye(len(self.classes_))[classes] - 1 / len(self.classes_)
        trials = []
        for gamma in self.gammas:
            values, vectors = np.linalg.eigh(np.exp(-gamma * distances))
            projected, squared = vectors.T @ targets, vectors**2
            for alpha in self.alphas:
                dual = vectors @ (projected / (values + alpha)[:, None])
                left_out = targets - dual / (squared @ (1 / (values + alpha)))[:, None]
                sharpness, loss = fit_sharpness(left_out, classes)
                trials.append((loss, gamma, dual * sharpness))
        _, gamma, dual = min(trials, key=lambda trial: trial[0])
        stretch = np.sqrt(gamma / samples.shape[1])
        return KernelRidge(mean, scale / stretch, (standard * stretch).T, dual.T)
