"""The paper's classifier for CNN features. Training needs torch; using it does not."""

import io

import numpy as np

from dart.analysis.classifier.folds import Sample
from dart.errors import require_train_extra

FOLDS = 5
_WIDTH, _EPOCHS, _RATE, _BATCH = 1024, 100, 1e-5, 32
_LAYERS = ("0", "2", "4")


class Perceptron:
    suffix = "npz"

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self._arrays = arrays

    @classmethod
    def load(cls, data: bytes) -> Perceptron:
        return cls(dict(np.load(io.BytesIO(data), allow_pickle=False)))

    def save(self) -> bytes:
        np.savez(file := io.BytesIO(), allow_pickle=False, **self._arrays)
        return file.getvalue()

    def standardised(self, features: np.ndarray) -> np.ndarray:
        return np.nan_to_num((features - self._arrays["mean"]) / self._arrays["sd"])

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        values = self.standardised(features)
        for layer in _LAYERS:
            values = values if layer == _LAYERS[0] else values.clip(0)
            values = values @ self._arrays[f"{layer}.weight"].T + self._arrays[f"{layer}.bias"]
        return values[:, 0].astype(float)

    def importance(self) -> None:
        return None


def fit(training: Sample, validation: Sample, seed: int) -> Perceptron:
    """Two hidden layers, Adam with AMSGrad, and the epoch with the lowest validation loss."""
    require_train_extra("the paper's classifier for timm features")
    import torch
    from torch import nn

    known = np.ma.masked_invalid(training.features)
    scale = {"mean": known.mean(0).filled(0), "sd": known.std(0).filled(1) + 1e-6}
    scale = {name: values.astype(np.float32) for name, values in scale.items()}
    (x, y, weights), held = (
        [
            torch.tensor(part, dtype=torch.float32)
            for part in (Perceptron(scale).standardised(s.features), s.is_case, s.weights)
        ]
        for s in (training, validation)
    )
    torch.manual_seed(seed)
    layers = (
        nn.Linear(x.shape[1], _WIDTH),
        nn.ReLU(),
        nn.Linear(_WIDTH, _WIDTH),
        nn.ReLU(),
        nn.Linear(_WIDTH, 1),
    )
    network = nn.Sequential(*layers)
    optimiser = torch.optim.Adam(network.parameters(), _RATE, amsgrad=True, fused=True)

    def loss(x: torch.Tensor, y: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        return nn.functional.binary_cross_entropy_with_logits(network(x)[:, 0], y, weights)

    lowest, best = np.inf, {}
    for _ in range(_EPOCHS):
        for rows in torch.randperm(len(x)).split(_BATCH):
            optimiser.zero_grad()
            loss(x[rows], y[rows], weights[rows]).backward()
            optimiser.step()
        with torch.no_grad():
            if (found := float(loss(*held))) < lowest:
                lowest = found
                best = {name: v.numpy().copy() for name, v in network.state_dict().items()}
    return Perceptron(scale | best)
