"""NumPy code whose temporary arrays, of 770 MB each, are never made."""

import numpy as np

from loopwright import jit


@jit
def distance_to_nearest(points, centres):
    gaps = points[:, None, :] - centres[None, :, :]
    return np.sqrt((gaps**2).sum(axis=2)).min(axis=1)


def main():
    rng = np.random.default_rng(0)
    points, centres = rng.random((30_000, 16)), rng.random((200, 16))
    print(f"The mean distance is {distance_to_nearest(points, centres).mean():.4f}.\n")
    print(distance_to_nearest.explain(points, centres))


if __name__ == "__main__":
    main()
