"""Whole jobs in plain Python, as a scientist writes them first.

PROGRAMS maps a name to (function, make_args, timed size, checked size). The checked size is small
enough for CPython.
"""

import math

import numpy as np

from benchmarks.programs import analyses, simulations


def _rng(seed=0):
    return np.random.default_rng(seed)


def _lattice(n):
    side = math.ceil(n ** (1 / 3))
    grid = np.indices((side, side, side)).reshape(3, -1).T[:n]
    return np.ascontiguousarray((grid + 0.5) * 1.1 + _rng().normal(0, 0.03, (n, 3))), side * 1.1


def _kalman_args(n):
    F = np.eye(4) + 0.1 * np.eye(4, k=2)
    return _rng().normal(size=(n, 2)).cumsum(axis=0), F, np.eye(2, 4), 0.01 * np.eye(4), np.eye(2)


def _prices(n):
    return 100 * np.exp(_rng().normal(0, 1e-3, n).cumsum())


def _gappy(n):
    x = _prices(n)
    x[::7] = np.nan
    return x


def _image(n):
    y, x = np.mgrid[:n, :n]
    return (
        (127 + 80 * np.sin(x / 9) * np.cos(y / 7) + _rng().normal(0, 12, (n, n)))
        .clip(0, 255)
        .astype(np.uint8)
    )


def _graph(n, degree=6):
    rng = _rng()
    return np.arange(n + 1) * degree, rng.integers(0, n, n * degree), rng.random(n * degree)


def _hmm_args(n):
    rng = _rng()
    return (
        np.log(np.full(4, 0.25)),
        np.log(rng.dirichlet(np.ones(4), 4)),
        np.log(rng.dirichlet(np.ones(6), 4)),
        rng.integers(0, 6, n),
    )


def _rand(*shape):
    return _rng().random(shape)


def _rotations(n):
    return (np.ascontiguousarray(np.linalg.qr(_rng().normal(size=(n, 3, 3)))[0]),)


def _spins(n):
    return _rng().choice(np.array([-1, 1], np.int8), (n, n))


def _times(n):
    return np.datetime64("2020-01-01", "ns") + np.arange(n) * np.timedelta64(1, "m")


def _trades(n):
    trades = np.zeros(n, [("symbol", "i4"), ("price", "f8"), ("size", "i8")])
    trades["symbol"], trades["price"], trades["size"] = (
        np.arange(n) % 50,
        _prices(n),
        _rng().integers(1, 99, n),
    )
    return trades, 50


def _dna(n, seed=0):
    return _rng(seed).choice(np.frombuffer(b"ACGT", np.uint8), n).tobytes()


PROGRAMS = {
    "lj_forces": (simulations.lj_forces, lambda n: (*_lattice(n), 2.5), 1000, 125),
    "md_cell_forces": (simulations.md_cell_forces, lambda n: (*_lattice(n), 2.5), 27000, 343),
    "neighbour_pairs": (simulations.neighbour_pairs, lambda n: (*_lattice(n), 2.5), 5832, 216),
    "rdf": (simulations.rdf, lambda n: (*_lattice(n), 100), 4096, 125),
    "rk45_namedtuple": (
        simulations.rk45_namedtuple,
        lambda n: (np.ones(3), float(n), simulations.Lorenz(10.0, 28.0, 8 / 3), 1e-8),
        500,
        5,
    ),
    "boris_push": (
        simulations.boris_push,
        lambda n: (*_rng().normal(size=(4, n, 3)), 1.0, 0.01, 10),
        30_000,
        200,
    ),
    "sor_poisson": (
        simulations.sor_poisson,
        lambda n: (np.zeros((n, n)), np.ones((n, n)), 1 / n, 1.8, 1e-12, 100),
        400,
        30,
    ),
    "cloud_in_cell": (
        simulations.cloud_in_cell,
        lambda n: (*_rng().random((2, n)), 128),
        10_000_000,
        50_000,
    ),
    "lyapunov_exponent": (simulations.lyapunov_exponent, lambda n: (n, 3.9), 10_000_000, 100_000),
    "hodgkin_huxley": (simulations.hodgkin_huxley, lambda n: (n, 0.01, 10.0), 700_000, 5000),
    "kepler_orbit": (simulations.kepler_orbit, lambda n: (n, 0.001), 3_000_000, 20000),
    "rotate_chain": (simulations.rotate_chain, _rotations, 100_000, 5000),
    "triangle_areas": (
        simulations.triangle_areas,
        lambda n: (_rng(7).random((n, 3)), _rng(7).integers(0, n, (n, 3))),
        150_000,
        50,
    ),
    "solve_each": (
        simulations.solve_each,
        lambda n: (_rng(7).random((n, 3, 3)) + 3 * np.eye(3), _rng(7).random((n, 3))),
        100_000,
        20,
    ),
    "kalman_filter": (analyses.kalman_filter, _kalman_args, 40_000, 2000),
    "rolling_median": (analyses.rolling_median, lambda n: (_prices(n), 21), 300_000, 5000),
    "group_stats": (
        analyses.group_stats,
        lambda n: (_rng().integers(0, 100, n), _gappy(n), 100),
        24_000_000,
        50_000,
    ),
    "interpolate_table": (
        analyses.interpolate_table,
        lambda n: (np.linspace(0, 1, 1000), _prices(1000), _rng().random(n)),
        1_000_000,
        20_000,
    ),
    "label_components": (analyses.label_components, lambda n: (_image(n), 140), 2200, 200),
    "dither": (analyses.dither, lambda n: (_image(n),), 2500, 150),
    "kruskal": (
        analyses.kruskal,
        lambda n: (n, np.repeat(np.arange(n), 6), *_graph(n)[1:]),
        100_000,
        5000,
    ),
    "prim": (analyses.prim, lambda n: (_rng().random((n, n)),), 4500, 300),
    "matern_covariance": (
        analyses.matern_covariance,
        lambda n: (_rng().random((n, 2)), 1.3, 0.4),
        500,
        100,
    ),
    "black_scholes": (
        analyses.black_scholes,
        lambda n: (*(_rng().uniform(0.5, 2, (3, n))), 0.03, 0.25),
        2_000_000,
        30_000,
    ),
    "garch_nll": (
        analyses.garch_nll,
        lambda n: (np.array([0.05, 0.1, 0.85]), _rng().normal(size=n)),
        10_000_000,
        50_000,
    ),
    "hmm_forward": (analyses.hmm_forward, _hmm_args, 200_000, 2000),
    "embedding_update": (
        analyses.embedding_update,
        lambda n: (np.ones((n, 64)), _rng().integers(0, n, 32), _rng().random((32, 64))),
        200_000,
        1000,
    ),
    "grow": (analyses.grow, lambda n: (_rand(n),), 150_000, 10000),
    "dtw_small": (analyses.dtw_small, lambda n: (_rand(n, 24),), 300, 12),
    "quicksort": (analyses.quicksort, lambda n: (_rand(n), 0, n - 1), 500_000, 5000),
    "smallest_seen": (analyses.smallest_seen, lambda n: (_rng(7).random(n),), 20_000_000, 1000),
    "all_gaps": (
        analyses.all_gaps,
        lambda n: (_rng(7).random((n, 10)), _rng(7).random((n, 10))[::-1].copy()),
        2500,
        25,
    ),
    "ising": (simulations.ising, lambda n: (_spins(32), 0.44, n, 1), 3000, 10),
    "gillespie_sir": (
        simulations.gillespie_sir,
        lambda n: (n, 0.3, 0.1, _rng()),
        2_000_000,
        20_000,
    ),
    "monte_carlo_pi": (simulations.monte_carlo_pi, lambda n: (n, 1), 10_000_000, 200_000),
    "group_sum_dict": (
        analyses.group_sum_dict,
        lambda n: (_rng().integers(0, 5000, n) * 7919, _prices(n)),
        2_000_000,
        100_000,
    ),
    "dijkstra": (analyses.dijkstra, lambda n: (*_graph(n), 0), 200_000, 10_000),
    "two_hop_sets": (analyses.two_hop_sets, lambda n: _graph(n)[:2], 100_000, 5000),
    "backtest_datetime": (
        analyses.backtest_datetime,
        lambda n: (_times(n), _prices(n), np.timedelta64(90, "m")),
        12_000_000,
        50_000,
    ),
    "vwap_records": (analyses.vwap_records, _trades, 12_000_000, 50_000),
    "needleman_wunsch_str": (
        analyses.needleman_wunsch,
        lambda n: (_dna(n).decode(), _dna(n, 1).decode()),
        1500,
        300,
    ),
    "kmer_dict": (analyses.kmer_dict, lambda n: (_dna(n).decode(), 6), 500_000, 100_000),
    "pendulum_method": (
        simulations.Pendulum.simulate,
        lambda n: (simulations.Pendulum(1.0, 0.01), 1.0, 1e-3, n),
        4_000_000,
        200_000,
    ),
}
