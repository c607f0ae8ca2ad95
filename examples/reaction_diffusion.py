"""Gray and Scott's model on a periodic grid. Try `loopwright explain` on this file."""

import numpy as np

from loopwright import jit


def laplacian(a, i, j):
    n, m = a.shape
    around = a[(i + 1) % n, j] + a[(i - 1) % n, j] + a[i, (j + 1) % m] + a[i, (j - 1) % m]
    return around - 4.0 * a[i, j]


@jit
def evolve(u, v, steps, feed=0.035, kill=0.06):
    next_u, next_v = np.empty_like(u), np.empty_like(v)
    for _ in range(steps):
        for i in range(u.shape[0]):
            for j in range(u.shape[1]):
                reaction = u[i, j] * v[i, j] * v[i, j]
                change_u = 0.16 * laplacian(u, i, j) - reaction + feed * (1.0 - u[i, j])
                change_v = 0.08 * laplacian(v, i, j) + reaction - (feed + kill) * v[i, j]
                next_u[i, j] = u[i, j] + change_u
                next_v[i, j] = v[i, j] + change_v
        u, next_u, v, next_v = next_u, u, next_v, v
    return v


def main():
    u, v = np.ones((120, 200)), np.zeros((120, 200))
    v[50:70, 90:110] = np.random.default_rng(0).random((20, 20))
    for row in evolve(u, v, 6000)[::5, ::3]:
        print("".join(" .:*#"[min(int(level * 12), 4)] for level in row))


if __name__ == "__main__":
    main()
