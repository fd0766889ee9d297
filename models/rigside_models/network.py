"""A small perceptron, for when there are many thousands of samples."""

import numpy as np
from sklearn.neural_network import MLPClassifier

from rigside_models.classifier import ArrayClassifier, mean_and_scale
from rigside_models.predictors import Counts, Floats, Network

_LEAST_UPDATES = 300


class NetworkClassifier(ArrayClassifier):
    def __init__(
        self, hidden: tuple[int, ...] = (96, 48), epochs: int = 16, alpha: float = 0.02, random_state: int = 0
    ) -> None:
        self.hidden = hidden
        self.epochs = epochs
        self.alpha = alpha
        self.random_state = random_state

    def _fit(self, samples: Floats, classes: Counts) -> Network:
        mean, scale = mean_and_scale(samples)
        standard = ((samples - mean) / scale).astype(np.float32)
        batch = min(256, len(samples))
        epochs = max(self.epochs, _LEAST_UPDATES * batch // len(samples))
        # A generator, since a plain seed would shuffle every epoch alike.
        luck = np.random.RandomState(self.random_state)
        perceptron = MLPClassifier(self.hidden, alpha=self.alpha, batch_size=batch, random_state=luck)
        for epoch in range(epochs):
            perceptron.partial_fit(standard, classes, classes=np.arange(len(self.classes_)))
            # scikit-learn has no schedule for Adam, and a falling rate is worth a point of accuracy.
            perceptron._optimizer.learning_rate_init = 1e-3 * (1 + np.cos(np.pi * (epoch + 1) / epochs))
        layers = [np.vstack(layer).T for layer in zip(perceptron.coefs_, perceptron.intercepts_, strict=True)]
        if len(self.classes_) == 2:
            # Two classes share one logistic unit, which is a softmax against zero.
            layers[-1] = np.vstack([np.zeros_like(layers[-1]), layers[-1]])
        weights = np.concatenate([layer.ravel() for layer in layers])
        weights[np.abs(weights) < 1e-12] = 0  # denormal numbers are slow
        return Network(mean, scale, np.array([len(layer) for layer in layers]), weights)
