"""All that scoring keeps of a photograph, and its form between processes."""

import json
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from dart.errors import UnreadableError, UnusableImageError, is_shortage
from dart.images import likeness
from dart.images.photograph import Photograph
from dart.images.retina import Circle
from dart.tables.identity import NOBODY, Identity

UNOPENED = "the file could not be opened"
_LENGTH = struct.Struct("<Q")
Read = Callable[[int], Any]  # gives the next so many bytes, or a view of them


@dataclass
class Crops:
    """Crops by their size, or else the reason for having none. Inference adds `outputs`."""

    status: str = "ok"
    reason: str | None = None
    identity: Identity = field(default_factory=Identity)  # from the file's header
    crops: dict[int, np.ndarray] = field(default_factory=dict)
    circles: dict[int, Circle] = field(default_factory=dict)
    shape: tuple[int, int] = (0, 0)
    path: str = ""
    is_final: bool = True  # false if the cause lay outside the file's bytes
    signature: str = ""  # of the picture, in hexadecimal
    outputs: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)  # by estimator

    @classmethod
    def of(cls, contents: bytes | np.ndarray, sizes: Sequence[int]) -> Self:
        """Without `sizes`, only the header is read."""
        identity, shape = Identity(), (0, 0)
        try:
            photograph = Photograph(contents)
            identity = photograph.identity
            if sizes:
                shape = photograph.shape(sizes[0])
            crops = {size: photograph.crop(size) for size in sizes}
        except UnusableImageError as error:
            return cls(error.status, str(error), identity, shape=shape)
        except Exception as error:
            if not is_shortage(error):
                raise
            return cls.failed("not enough memory to decode the file", identity)
        circles = {size: photograph.retina(size) for size in sizes}
        signature = likeness.signature(crops[min(sizes)]).hex() if sizes else ""
        return cls("ok", None, identity, crops, circles, shape, signature=signature)

    @classmethod
    def failed(cls, reason: str, identity: Identity = NOBODY) -> Self:
        """A row for this run only."""
        return cls(UnreadableError.status, reason, identity, is_final=False)

    def pieces(self) -> list[bytes | memoryview]:
        """What `read` reads, not yet joined or copied."""
        circles = [
            (size, one.x, one.y, one.radius, one.stretch) for size, one in self.circles.items()
        ]
        arrays = [(None, *one) for one in self.crops.items()]
        arrays += [(key, *one) for key, own in self.outputs.items() for one in own.items()]  # type: ignore[misc]
        listed = [(key, name, values.dtype.str, values.shape) for key, name, values in arrays]
        about = [self.status, self.reason, self.identity, self.shape, self.path, self.is_final]
        header = json.dumps([circles, listed, *about, self.signature]).encode()
        flat = (np.ascontiguousarray(values).view(np.uint8).data.cast("B") for *_, values in arrays)
        return messages(header, *flat)

    @classmethod
    def read(cls, read: Read) -> Self:
        found, listed, status, reason, identity, shape, *rest = json.loads(
            bytes(read_message(read))
        )
        circles = {size: Circle(*circle) for size, *circle in found}
        cut = cls(status, reason, Identity(*identity), {}, circles, tuple(shape), *rest)
        for key, name, kind, sides in listed:
            own: Any = cut.crops if key is None else cut.outputs.setdefault(key, {})
            own[name] = np.require(np.frombuffer(read_message(read), kind), None, "A").reshape(
                sides
            )
        return cut


def messages(*contents: bytes | memoryview) -> list[bytes | memoryview]:
    """Each after its length."""
    return [piece for data in contents for piece in (_LENGTH.pack(len(data)), data)]


def read_message(read: Read) -> Any:
    """Raises EOFError if the writer stopped before the message's end."""
    if len(prefix := read(_LENGTH.size)) == _LENGTH.size:
        (length,) = _LENGTH.unpack(prefix)
        if len(data := read(length)) == length:
            return data
    raise EOFError
