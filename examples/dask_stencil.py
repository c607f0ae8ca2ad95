"""A compiled stencil over a Dask array, in worker processes. Needs `dask[array,distributed]`."""

import dask.array as da
import numpy as np
from dask.distributed import Client

from loopwright import jit


@jit(parallel=False)  # Dask's workers already keep the processors busy.
def smooth(grid):
    out = grid.copy()
    for i in range(1, grid.shape[0] - 1):
        for j in range(1, grid.shape[1] - 1):
            out[i, j] = 0.25 * (grid[i - 1, j] + grid[i + 1, j] + grid[i, j - 1] + grid[i, j + 1])
    return out


def main():
    grid = np.random.default_rng(0).random((1000, 1000))
    with Client(n_workers=2, host="127.0.0.1", dashboard_address=None):
        blocks = da.from_array(grid, chunks=250)
        result = blocks.map_overlap(smooth, depth=1, boundary="none", meta=grid[:0, :0]).compute()
    if not np.array_equal(result, smooth(grid)):
        raise SystemExit("The results differ.")
    print(f"{blocks.npartitions} blocks give the same result as the whole grid.")


if __name__ == "__main__":
    main()
