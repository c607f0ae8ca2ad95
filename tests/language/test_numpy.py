"""NumPy's views, indexing, ufuncs, constructors and reductions give NumPy's outcome."""

import numpy as np
import pytest

from tests.support.data import array, given
from tests.support.oracle import assert_agrees, compiled

M, V = given([5, 7]), given([9])
FORTRAN = given(np.asfortranarray(array(5, 7)))
SPECIAL = np.array([0.0, -0.0, 1.5, -2.5, np.inf, -np.inf, np.nan, 3.0])


def strided():
    return (array(10, 14)[::2, ::-2],)


def overlapping_sides(a):
    a[1:] = a[:-1]
    a[::-1] += a
    a[:, 1:3] *= a[:, :2]
    a[0] = a[1, ::-1]
    a[..., 2] = 7
    a[2, :3] = 1, 2.5, True


def through_views(a):
    a.T[1] = 0
    a.reshape(-1)[3] = 1
    a.ravel()[4] = 2
    a.flatten()[5] = 3
    np.flip(a, 0)[0, 0] = 4
    np.asarray(a)[1, 2] = 5
    np.ascontiguousarray(a)[1, 3] = 6
    a[None, 2:][0, 0].fill(9)


def masks(a):
    picked = a[a > 0], a[a[:, 0] > 0], a[:, a[0] < 0]
    a[a < -2] = 0
    a[a > 2] *= 2
    a[a[:, 1] > 0, 1:3] = 1, 2
    return picked


def index_arrays(a, i):
    read = a[i], a[:, i], a[i, i], a[i[:, None], i], a[1, i], a[[0, -1]], a[i, None, 1:]
    a[i, 0] = i
    a[:, i] += a[:, :1]
    return read


def with_out(a, b):
    np.add(a, b, out=a)
    np.multiply(a, 2, b)
    np.clip(a, -1, 1, out=a)
    return np.negative(a[::-1], out=a)


def in_place(a, b):
    a += b
    a //= 2


def complex_parts(z):
    z.real[0] = 1
    z[1] = z[2] * 2j
    return (
        z.imag,
        z + 1,
        z.conj(),
        z[::-1].T,
        z.astype(np.complex64),
        np.zeros(2, complex),
        z != z[0],
    )


def by_numpy(a):
    square = a[:, :5] + 9 * np.eye(5)
    counts, edges = np.histogram(a, bins=4)
    a[0].sort()
    stacked = np.concatenate((a, np.vstack([a[0], a[1]])), axis=0)
    found = np.searchsorted(a[0], 0.5), np.argsort(a[1]), np.unique(counts), np.repeat(edges, 2)
    solved = np.linalg.solve(square, a[:, 0]), np.linalg.eig(square)[0], np.linalg.qr(square).R
    return stacked, found, solved, np.fft.rfft(a), np.triu(a, 1), np.diff(a, axis=0)


EXACT = {
    "slices": (
        lambda a: (a[1:-1], a[::-2, 5:1:-1], a[-99:99, 3], a[3:1], a[..., None, -1]),
        M,
        strided,
    ),
    "slices at run time": (
        lambda a, i, j, k: a[i:j:k],
        *(given([9], *b) for b in [(1, 7, 2), (-2, -99, -3), (0, 3, 0), (5, 2, 1)]),
    ),
    "too many indices": (lambda a: a[0, 0], V),
    "float index": (lambda a: a[1.0], V),
    "transposes": (
        lambda a: (a.T, a.transpose(1, 0), np.swapaxes(a, 0, -1), np.flip(a), np.expand_dims(a, 1)),
        M,
    ),
    "reshape": (
        lambda a, n: a.reshape(n, -1),
        given([4, 6], 3),
        given([4, 6], 5),
        lambda: (array(8, 6)[::2], 8),
        lambda: (array(24)[::2], 4),
    ),
    "overlapping sides": (overlapping_sides, M, FORTRAN, strided),
    "writes through views": (through_views, M, FORTRAN, strided),
    "broadcasting": (
        lambda a, b: a * b - 1,
        given([5, 1], [1, 4]),
        given([5, 4], [5, 4]),
        given([5, 4], [3, 4]),
        given([0, 4], [1, 4]),
    ),
    "broadcast_to": (lambda a: np.broadcast_to(a, (2, 9)) + 1, V, given([1]), given([4])),
    "masks": (masks, M),
    "index arrays": (
        index_arrays,
        given([5, 7], np.array([4, 0, -1])),
        given([5, 7], np.array([1, 5])),
    ),
    "out": (with_out, given([9], [9]), given([9], [4]), given([9, np.int32], [9])),
    "in place": (
        in_place,
        given([9, np.int8], [9, np.int64]),
        given([9, np.int8], 300),
        given([9, np.int32], 0.5),
        given([9, np.float32], [9]),
    ),
    "promotion": (
        lambda a, b: (a + b, a / b, a * 2, a - 0.5, a < b, a // b, a % b),
        *(
            given([9, x], [9, y])
            for x, y in [
                (np.int8, np.uint8),
                (np.float32, np.int64),
                (np.uint64, np.int16),
                (np.bool_, np.int8),
            ]
        ),
    ),
    "integers": (
        lambda a: (a**2, a**3, a >> 1, ~a, -a, abs(a), a & 6, a > 1000, np.sign(a)),
        given([9, np.int16]),
        given([9, np.uint8]),
    ),
    "integer exponents": (lambda a: 2**a, given([9, np.uint8]), given([9, np.int16])),
    "special values": (
        lambda a: (
            np.minimum(a, a[::-1]),
            np.fmax(a, 1),
            np.sign(a),
            np.floor(a),
            np.rint(a),
            np.sqrt(a),
            np.isnan(a),
            np.signbit(a),
            a**2,
            a**-1,
            np.round(a, 1),
            np.heaviside(a, 0.5),
            np.copysign(2, a),
            np.degrees(a),
            np.logical_xor(a, 1),
        ),
        given(SPECIAL),
        given(SPECIAL.astype(np.float32)),
    ),
    "where and clip": (
        lambda a: (
            np.where(a > 0, a, 0),
            np.where(a > 0, 1, -1),
            np.clip(a, -1, 2),
            a.clip(0, None),
            np.where(a > 1),
            np.nonzero(a),
        ),
        M,
        given([5, 7, np.int8]),
        given(SPECIAL[2:]),
    ),
    "outer": (lambda a: (np.subtract.outer(a, a[:3]), np.outer(a, a), np.add.reduce(a > 0)), V),
    "casts": (
        lambda a: (
            a.astype(np.int32),
            a.astype(bool),
            np.float32(a),
            a.copy(),
            np.array(a, "f4"),
            a.shape,
            a.size,
            a.nbytes,
            a.strides,
            a[0, 0].item(),
            len(a),
        ),
        M,
        FORTRAN,
    ),
    "constructors": (
        lambda n: (
            np.zeros(n),
            np.ones((n, 2), np.int8),
            np.full((2, n), 7),
            np.eye(n, 3, 1),
            np.identity(2, bool),
            np.empty((n, 0)),
            np.ndarray((0, n), np.int32),
        ),
        given(3),
        given(0),
        given(-1),
    ),
    "like": (
        lambda a: (
            np.zeros_like(a).strides,
            np.ones_like(a, int),
            np.full_like(a, 2.5),
            np.empty_like(a).shape,
        ),
        M,
        FORTRAN,
    ),
    "arange": (
        lambda a, b, c: (np.arange(b), np.arange(a, b, c), np.arange(a, b, c, dtype=np.float32)),
        given(2, 11, 3),
        given(0.1, 2.0, 0.3),
        given(5, 1, 1),
    ),
    "linspace": (
        lambda a, n: (np.linspace(a, 7, n), np.linspace(0, a, n, endpoint=False)),
        *(given(0.3, n) for n in (11, 1, 0, -1)),
    ),
    "literals": (
        lambda x, a: (
            np.array([[1, x], [3, 4]]),
            np.array((a, a * 2)),
            np.array([x, 2], np.int8),
            np.array(x),
        ),
        given(2.5, [3]),
        given(300, [3]),
    ),
    "mgrid": (lambda n: (np.mgrid[0:n, 1:4], np.mgrid[0:1:5j, 0:n], np.mgrid[1:n:2]), given(4)),
    "facts": (
        lambda a: (
            np.finfo(a.dtype).eps,
            np.iinfo(np.int16).max,
            np.pi,
            -np.inf,
            np.nan,
            a.dtype == np.float32,
            a.dtype.type(2),
            np.result_type(a, 1) == a.dtype,
        ),
        V,
        given([9, np.float32]),
    ),
    "extremes": (
        lambda a: (
            a.min(),
            np.max(a, 0),
            a.max(axis=(0, 1), keepdims=True),
            a.argmin(),
            np.argmax(a, axis=1),
            (a > 0).any(0),
            np.all(a),
        ),
        M,
        FORTRAN,
        given([5, 7, np.uint8]),
        given([0, 3]),
        given(SPECIAL[2:].reshape(2, 3)),
    ),
    "integer sums": (
        lambda a: (
            a.sum(),
            a.prod(1),
            np.sum(a > 0, axis=0),
            a.cumsum(),
            np.cumsum(a, 0),
            np.count_nonzero(a),
            a @ a.T,
            a.dot(a[0]),
        ),
        given([5, 7, np.int8]),
    ),
    "running": (lambda a: (np.cumsum(a, axis=1), a.cumprod()), M, given([5, 7, np.float32])),
    "bad axis": (lambda a: a.sum(axis=2), M),
    "truth": (lambda a: 1 if a > 0 else 0, given([1]), V),
    "complex": (complex_parts, given([4, complex])),
    "called in NumPy": (by_numpy, M),
    "singular": (lambda a: np.linalg.inv(a), given(np.zeros((2, 2)))),
    "too many elements": (lambda n: np.empty((n, n)), given(2**40)),
}
ROUNDED = {
    "sums": (
        lambda a: (
            a.sum(),
            a.sum(0),
            a.mean(axis=-1, keepdims=True),
            a.var(),
            np.std(a, 0, ddof=1),
            a.prod(),
            np.linalg.norm(a),
        ),
        M,
        FORTRAN,
        given([5, 7, np.int32]),
        given([300, 400]),
    ),
    "three axes": (
        lambda a: (a.sum(axis=(0, 2)), a.mean((1,)), a.var(axis=1, keepdims=True)),
        given([3, 4, 5]),
    ),
    "products": (
        lambda a, b: (a @ b, a[0] @ b, a @ b[:, 0], np.dot(a[0], b[:, 1])),
        given([5, 7], [7, 3]),
        given([50, 70], [70, 30]),
        given([5, 7], [6, 3]),
    ),
    "complex": (
        lambda z: (
            z * z,
            1 / z,
            abs(z),
            np.exp(z),
            np.sqrt(z),
            z.sum(),
            z @ z,
            z.mean(),
            np.angle(z),
        ),
        given([9, complex]),
    ),
    "powers": (lambda a: (abs(a) ** 0.3, 2.0**a, np.logaddexp(a, 1), np.hypot(a, 2)), V),
}


@pytest.mark.parametrize("name", EXACT)
def test_exact(name):
    assert_agrees(*EXACT[name], stress=True)


@pytest.mark.parametrize("name", ROUNDED)
def test_rounded(name):
    assert_agrees(*ROUNDED[name], tolerance=1e-13, stress=True)


def test_a_returned_view_keeps_its_base_alive():
    view = compiled(lambda n: np.arange(n)[::-2])(100_001)
    compiled(lambda n: np.zeros(n, int))(100_001)
    assert view.base is not None
    assert np.array_equal(view, np.arange(100_001)[::-2])


def test_an_argument_comes_back_as_itself():
    a = np.ones(3)
    same, view = compiled(lambda a: (a, a[1:]))(a)
    assert same is a
    assert view.base is a


def test_a_memmap_is_written_in_place(tmp_path):
    mapped = np.memmap(tmp_path / "data", np.int32, "w+", shape=50)
    compiled(in_place)(mapped, 6)
    mapped.flush()
    assert np.fromfile(tmp_path / "data", np.int32).tolist() == [3] * 50


def test_an_array_that_does_not_fit_in_memory_raises():
    with pytest.raises(MemoryError):
        compiled(lambda n: np.empty((n, n)))(2**25)


def test_overlapping_lines_with_unlike_strides_are_copied_as_numpy_does():
    def copies(a, grid):
        a[::2] = a[:4]
        a[:4] = a[::-2]
        for i in range(len(grid) - 1):
            grid[:, i - 1] = grid[i + 1, :]
            grid[:, i] = grid[::-1, i]

    assert_agrees(copies, given([8], [9, 9]), given([8], [9, 8]))


def test_a_column_is_broadcast_by_the_fast_code_and_is_not_taken_for_a_matrix():
    def scaled(a, by):
        return a * by + by.shape[1]

    makers = given([40, 9], [40, 1]), given([40, 9], [1, 9]), given([40, 9], [40, 9])
    fast = assert_agrees(scaled, *makers[::-1], *makers, given([40, 9], [40, 2]))
    assert not fast.explain(*makers[0]()).to_dict()["guard_failures"]


def test_a_grid_whose_bound_is_a_power():
    assert_agrees(lambda k: np.mgrid[0:2, 0 : 2**k], given(3), given(-1))


def test_lines_of_two_arguments_that_overlap():
    def transposes(out, a):
        for i in range(len(a)):
            out[:, i] = a[i, :]

    def overlapping():
        pool = array(56)
        return pool[7:].reshape(7, 7), pool[:49].reshape(7, 7)

    assert_agrees(transposes, overlapping, given([7, 7], [7, 7]), given([7, 7], [7, 6]))
