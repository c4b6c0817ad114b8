"""The sizes that a trait network and its training data must agree on. Needs no torch."""

SIZE = 224  # of the crop
GRID = SIZE // 4  # of the fast network's maps
MAPS = 2  # centre-line density and vessel density
