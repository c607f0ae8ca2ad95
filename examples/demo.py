"""A textbook matrix product, run by Python and then compiled by Loopwright."""

import time

import numpy as np

from loopwright import jit

SIZE = 160


@jit
def matmul(C, A, B):
    for i in range(A.shape[0]):
        for j in range(B.shape[1]):
            s = 0.0
            for k in range(A.shape[1]):
                s += A[i, k] * B[k, j]
            C[i, j] = s


def milliseconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return 1000 * (time.perf_counter() - start)


def main():
    A, B = np.random.default_rng(0).random((2, SIZE, SIZE))
    expected, actual = np.zeros((2, SIZE, SIZE))

    plain = milliseconds(matmul.py_func, expected, A, B)
    first = milliseconds(matmul, actual, A, B)
    compiled = min(milliseconds(matmul, actual, A, B) for _ in range(5))

    print(f"The product of two {SIZE} x {SIZE} matrices\n")
    print(f"  plain Python {plain:10.2f} ms")
    print(f"  Loopwright   {compiled:10.2f} ms, {plain / compiled:,.0f} times faster")
    print(f"  first call   {first:10.2f} ms, to compile the code or load it from the cache\n")
    if actual.tobytes() != expected.tobytes():
        raise SystemExit("The results differ.")
    print("The results are identical, bit for bit.\n")
    print(matmul.explain(actual, A, B))


if __name__ == "__main__":
    main()
