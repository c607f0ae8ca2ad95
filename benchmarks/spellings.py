"""Five ways to write the matrix product. How it is spelled should not decide its speed.

All of them add each element's terms in the same order, so they give the same bits. SPELLINGS has
the format of LOOPS in kernels.py.
"""

import numpy as np


def accumulator(C, A, B):
    for i in range(A.shape[0]):
        for j in range(B.shape[1]):
            s = 0.0
            for k in range(A.shape[1]):
                s += A[i, k] * B[k, j]
            C[i, j] = s


def in_place_ijk(C, A, B):
    for i in range(A.shape[0]):
        for j in range(B.shape[1]):
            for k in range(A.shape[1]):
                C[i, j] += A[i, k] * B[k, j]


def in_place_jki(C, A, B):
    for j in range(B.shape[1]):
        for k in range(A.shape[1]):
            for i in range(A.shape[0]):
                C[i, j] += A[i, k] * B[k, j]


def hoisted_operand(C, A, B):
    for i in range(A.shape[0]):
        for k in range(A.shape[1]):
            a = A[i, k]
            for j in range(B.shape[1]):
                C[i, j] += a * B[k, j]


def row_slices(C, A, B):
    for i in range(A.shape[0]):
        for k in range(A.shape[1]):
            C[i, :] += A[i, k] * B[k, :]


def _operands(n):
    rng = np.random.default_rng(0)
    return np.zeros((n, n)), rng.random((n, n)), rng.random((n, n))


SPELLINGS = {
    function.__name__: (function, _operands, 800, 37)
    for function in (accumulator, in_place_ijk, in_place_jki, hoisted_operand, row_slices)
}
