"""`value_and_grad` beside JAX and beside our own time for the value, and a checkpointed loop."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.child import in_child
from benchmarks.gradient_kernels import KERNELS
from benchmarks.memory import peak_megabytes
from benchmarks.table import Cost, Ratio, Seconds, Table, megabytes, milliseconds
from benchmarks.timing import MismatchError, compiled, measure
from loopwright import value_and_grad

_TOLERANCE = 1e-9
#: See `gradient_twins.py`.
_TUNED_JAX = {
    "JAX_PLATFORMS": "cpu",
    "XLA_FLAGS": "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=65536",
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": "4000000000",
}


def _derivative(name):
    function, *_, argnums = KERNELS[name]
    return value_and_grad(compiled(function), argnums)


def _wave_arguments(repeats, size):
    """The source is silent after its usual steps, and the recording repeats."""
    speed, wavelet, recorded, dt = KERNELS["wave"][1](size)
    longer = np.pad(wavelet, (0, (repeats - 1) * len(wavelet)))
    return speed, longer, np.tile(recorded, (repeats, 1)), dt


#: In the form that `peak_megabytes` reads.
WAVES = {
    name: (_derivative("wave"), partial(_wave_arguments, repeats), *KERNELS["wave"][2:4])
    for name, repeats in (("wave", 1), ("wave, 10x steps", 10))
}


def _timed(function, arguments):
    """A timing whose runs share the arguments, which no kernel changes. The first one compiles."""
    return measure(partial(function, *arguments), (), ())


def _time_jax(names, folder):
    """Seconds for each kernel. Its value and gradients are left in `folder`."""
    if hasattr(os, "sched_setaffinity"):
        # XLA starts a thread for each processor that it may use.
        threads = int(os.environ["LOOPWRIGHT_NUM_THREADS"])
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    import jax

    from benchmarks.gradient_twins import TWINS

    def seconds(name):
        _, make_arguments, size, _, argnums = KERNELS[name]
        arguments = [x if type(x) is int else jax.numpy.asarray(x) for x in make_arguments(size)]
        static = [at for at, x in enumerate(arguments) if type(x) is int]
        twin = jax.jit(jax.value_and_grad(TWINS[name], argnums), static_argnums=static)
        timing = _timed(lambda *given: jax.block_until_ready(twin(*given)), arguments)
        np.savez(Path(folder, name), *jax.tree.leaves(timing.outputs[0]))
        return timing.seconds

    return {name: seconds(name) for name in names}


def agreement(found, expected):
    """The largest difference in any pair of arrays, relative to the second's largest entry."""
    differences = []
    for ours, theirs in zip(found, expected, strict=True):
        if np.shape(ours) != np.shape(theirs):
            raise MismatchError(f"the shape is {np.shape(ours)}, and JAX's {np.shape(theirs)}")
        differences.append(np.max(np.abs(ours - theirs)) / np.max(np.abs(theirs)))
    if not (largest := np.max(differences)) <= _TOLERANCE:
        raise MismatchError(f"it differs from JAX by {largest:.0e}")
    return largest


def _kernel_cells(jax_seconds, folder, name):
    function, make_arguments, size, *_ = KERNELS[name]
    arguments = make_arguments(size)
    ours, plain = _timed(_derivative(name), arguments), _timed(compiled(function), arguments)
    value, gradients = ours.outputs[0]
    with np.load(Path(folder, f"{name}.npz")) as expected:
        difference = agreement([value, *gradients], list(expected.values()))
    return (
        f"{difference:.0e}",
        milliseconds(ours.seconds),
        milliseconds(jax_seconds[name]),
        Ratio(jax_seconds[name] / ours.seconds),
        Cost(ours.seconds / plain.seconds),
        Seconds(ours.first_call - ours.seconds),
    )


def _print_waves():
    per_step = {}

    def cells(name):
        derivative, make_arguments, size, _ = WAVES[name]
        arguments = make_arguments(size)
        steps = len(arguments[1])
        per_step[name] = _timed(derivative, arguments).seconds / steps
        peak = megabytes(peak_megabytes(f"{__name__}.WAVES", name))
        return steps, peak, f"{1e6 * per_step[name]:.0f}", Cost(per_step[name] / per_step["wave"])

    columns = ("kernel", "steps", "MB beyond the arguments", "us per step", "over the usual")
    Table("Checkpoints", columns).fill(list(WAVES), cells, summary=False)


def main():
    names = sys.argv[1:] or list(KERNELS)
    if unknown := [name for name in names if name not in KERNELS]:
        return f"gradients has no {', '.join(unknown)}; it has {', '.join(KERNELS)}"
    columns = ("kernel", "from JAX", "ms", "JAX, ms", "vs JAX", "over the value", "compile")
    with tempfile.TemporaryDirectory() as folder:
        jax_seconds = in_child(_time_jax, names, folder, **_TUNED_JAX)
        # No row pays for importing the compiler, or for building the runtime.
        _derivative("rosenbrock")(np.ones(9))
        cells = partial(_kernel_cells, jax_seconds, folder)
        table = Table("Value and gradient", columns).fill(names, cells)
    if "wave" in names:
        _print_waves()
    return 1 if table.failures else 0
