"""The registry of measured traits. Columns, reports and the manual's table come from it."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from dart.measure.trees import TOO_FEW, MainTree, NotMeasurableError, whole_fd

if TYPE_CHECKING:
    from dart.measure.anatomy import Anatomy

MEASURED = "_measured"
_LENGTH, _CURVATURE = "retinal diameters", "radians per retinal diameter"


class Trait(NamedTuple):
    name: str
    unit: str
    meaning: str
    vessels: str  # all, artery, vein, both, or none
    zone: str
    of: Callable[[Anatomy], float]

    @property
    def column(self) -> str:
        return self.name + MEASURED


def _main(name: str, unit: str, meaning: str, of: Callable[[MainTree], float]) -> Trait:
    return Trait(name, unit, meaning, "all", "main tree", lambda a: of(a.main_tree()))


def _of_kind(kind: Literal["artery", "vein"]) -> Iterator[Trait]:
    for name, unit, meaning in (
        ("fd", "", "D(0) of the centre lines"),
        ("density", "", "Share of the visible retina"),
        ("calibre", _LENGTH, "Mean width"),
        ("tortuosity", _CURVATURE, "Mean absolute curvature"),
        ("branch_angle", "degrees", "Mean angle between the two branches of a fork"),
    ):

        def of(anatomy: Anatomy, name: str = name) -> float:
            return getattr(anatomy.main_tree(kind), name)()

        yield Trait(f"{kind}_{name}", unit, meaning, kind, "main tree", of)
    meaning = "Angle at the disc between the upper and lower arcades"
    yield Trait(
        f"{kind}_temporal_angle",
        "degrees",
        meaning,
        kind,
        "arcades",
        lambda a: a.temporal_angle(kind),
    )


# These need only the segmenter.
OF_VESSELS = (
    _main("fd", "", "Fractal dimension, D(0), of the centre lines", MainTree.fd),
    _main("d1", "", "D(1) of the centre lines", lambda tree: tree.dimensions[1]),
    _main("d2", "", "D(2) of the centre lines", lambda tree: tree.dimensions[2]),
    _main("vessel_density", "", "Share of the visible retina", MainTree.density),
    _main("calibre", _LENGTH, "Mean width", MainTree.calibre),
    _main("tortuosity", _CURVATURE, "Mean absolute curvature", MainTree.tortuosity),
    _main(
        "branch_density",
        "per retinal diameter",
        "Forks and crossings per length of vessel",
        MainTree.branch_density,
    ),
)
OF_ANATOMY = (
    Trait(
        "fd_all", "", "D(0) of all centre lines", "all", "whole tree", lambda a: whole_fd(a.graph)
    ),
    *_of_kind("artery"),
    *_of_kind("vein"),
    Trait(
        "crae",
        _LENGTH,
        "Central retinal artery equivalent",
        "artery",
        "by the disc",
        lambda a: a.equivalent_calibre("artery"),
    ),
    Trait(
        "crve",
        _LENGTH,
        "Central retinal vein equivalent",
        "vein",
        "by the disc",
        lambda a: a.equivalent_calibre("vein"),
    ),
    Trait(
        "avr",
        "",
        "`crae` over `crve`",
        "both",
        "by the disc",
        lambda a: a.equivalent_calibre("artery") / a.equivalent_calibre("vein"),
    ),
    Trait(
        "disc_diameter",
        _LENGTH,
        "Of a circle of the disc's area",
        "none",
        "disc",
        lambda a: a.disc_diameter,
    ),
    Trait(
        "cup_disc_ratio",
        "",
        "The cup's height over the disc's",
        "none",
        "disc",
        lambda a: a.cup_disc_ratio(),
    ),
    Trait(
        "disc_fovea_distance",
        _LENGTH,
        "Between their centres",
        "none",
        "disc",
        lambda a: abs(a.to_fovea),
    ),
)
REGISTRY = (*OF_VESSELS, *OF_ANATOMY)
TRAITS = tuple(trait.name for trait in OF_VESSELS)
# What a trait model learns by default. The rest depend on detail that its small crop lacks.
LEARNT = (
    *TRAITS,
    *(
        f"{kind}_{name}"
        for kind in ("artery", "vein")
        for name in ("fd", "density", "calibre", "tortuosity")
    ),
    *("crae", "crve", "avr"),
)


def measure(anatomy: Anatomy) -> tuple[dict[str, float | None], list[str]]:
    """Each trait's value, and the reasons for those that have none."""
    values: dict[str, float | None] = dict.fromkeys(trait.name for trait in REGISTRY)
    reasons = []
    for trait in REGISTRY:
        try:
            if math.isnan(value := float(trait.of(anatomy))):
                raise NotMeasurableError(TOO_FEW)
            values[trait.name] = value
        except NotMeasurableError as error:
            reasons.append(str(error))
    return values, list(dict.fromkeys(reasons))
