"""Run a torch network on crops."""

import threading

import numpy as np
import torch
from torch import nn


class TorchRuntime:
    def __init__(self, network: nn.Module, device: str) -> None:
        self._network = network.eval().to(device)
        self._device = device
        self._turn = threading.Lock()  # one batch at a time bounds the memory in use

    def __call__(self, crops: np.ndarray) -> dict[str, np.ndarray]:
        with self._turn, torch.inference_mode():
            outputs = self._network(torch.from_numpy(crops).to(self._device))
            return {name: values.float().cpu().numpy() for name, values in outputs.items()}
