"""Between cards and torch networks: build one from a card, or pack one into a model."""

import copy
import logging
import warnings
from dataclasses import replace
from hashlib import sha256
from importlib import import_module

import safetensors.torch
import torch
from torch import Tensor, nn

from dart.errors import InputError
from dart.models.folder import GRAPH, WEIGHTS, Card, Model

_ARCHITECTURES = {
    "vessels": ("vessel_network", "VesselNetwork"),
    "anatomy": ("anatomy_network", "AnatomyNetwork"),
    "fast5": ("fast_network", "FastNetwork"),
    "paper": ("paper_network", "PaperNetwork"),
}


def can_build(card: Card) -> bool:
    return card.architecture in _ARCHITECTURES


def build(card: Card, start: Model | None = None) -> nn.Module:
    """An untrained network, but for the layers that it shares with `start`.

    All take uint8 crops and answer with named tensors.
    """
    module, name = _ARCHITECTURES[card.architecture]
    network = getattr(import_module(f"dart.models.{module}"), name)(**card.arguments)
    if start:
        shapes = {name: value.shape for name, value in network.state_dict().items()}
        given = safetensors.torch.load(start.weights)
        shared = {name: value for name, value in given.items() if shapes.get(name) == value.shape}
        if len(shared) < len(shapes) / 2:
            raise InputError("the model to start from has another kind of network")
        network.load_state_dict(shared, strict=False)
    return network.to(memory_format=torch.channels_last)


def restore(model: Model) -> nn.Module:
    network = build(model.card)
    network.load_state_dict(safetensors.torch.load(model.weights))
    return network.eval()


def blend(network: nn.Module, other: Model, share: float) -> None:
    """Keep `share` of each weight, and take the rest from another model of the same network."""
    theirs = safetensors.torch.load(other.weights)
    for name, value in network.state_dict().items():
        if value.is_floating_point():
            value.lerp_(theirs[name].to(value), 1 - share)


def serialise(tensors: dict[str, Tensor]) -> bytes:
    plain = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    return safetensors.torch.save(plain)


def pack(card: Card, network: nn.Module) -> Model:
    weights, graph = serialise(network.state_dict()), _to_onnx(network, card.input_shape)
    hashes = {WEIGHTS: sha256(weights).hexdigest(), GRAPH: sha256(graph).hexdigest()}
    return Model(replace(card, sha256=hashes), weights, graph)


def _to_onnx(network: nn.Module, shape: tuple[int, ...]) -> bytes:
    """A graph for one image: on a CPU, batches only push activations out of the cache."""
    network = copy.deepcopy(network).cpu().eval().to(memory_format=torch.contiguous_format)
    example = torch.zeros(1, *shape, dtype=torch.uint8)
    with torch.no_grad():
        names = list(network(example))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network, (example,), input_names=["images"], output_names=names, verbose=False
        )
    assert program is not None
    proto = program.model_proto
    graph = proto.graph
    # The exporter notes stack traces, and so this machine's paths, on every part of the graph.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    del graph.value_info[:]
    return proto.SerializeToString()
