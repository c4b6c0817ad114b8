"""The sizes that a trait network and its training data must agree on. Needs no torch."""

SIZE = 224  # of the crop
MAP_SIZE = SIZE // 2  # of the fast network's maps
MAPS = 2  # centre-line density and vessel density
MAPPED = ("fd", "d1", "d2", "vessel_density")  # the traits that those maps define
VERDICTS = ("quality", "retina")  # the logits of a network that also judges its input
