"""What the optional passes of the middle end cost, on each kernel whose code they change."""

from benchmarks.awkward import NESTS
from benchmarks.fields import FIELDS
from benchmarks.kernels import ARRAYS, LOOPS
from benchmarks.programs import PROGRAMS
from benchmarks.spellings import SPELLINGS
from benchmarks.table import Ratio, Table
from benchmarks.timing import compiled, measure

PASSES = ("arrays", "signatures", "forward", "delicm", "directions", "licm")
KERNELS = {**LOOPS, **FIELDS, **ARRAYS, **SPELLINGS, **NESTS, **PROGRAMS}
#: The two versions take turns this often, so that a slow spell of the machine meets both.
_ROUNDS = 2


def _gain(kernel, name):
    function, make_arguments, timed, checked = kernel[:4]
    arguments, small = make_arguments(timed), make_arguments(checked)
    versions = compiled(function), compiled(function, disable=[name])
    rounds = [
        [measure(each, arguments, small).seconds for each in versions] for _ in range(_ROUNDS)
    ]
    enabled, disabled = map(min, zip(*rounds, strict=True))
    return Ratio(disabled / enabled)


def _cells(name):
    function, make_arguments, _, checked = KERNELS[name][:4]
    remarks = compiled(function).explain(*make_arguments(checked)).to_dict()["remarks"]
    applied = {remark["pass"] for remark in remarks if remark["applied"]}
    return [_gain(KERNELS[name], each) if each in applied else None for each in PASSES]


def run(names):
    return Table("The gain from each pass, where it applies", ("kernel", *PASSES)).fill(
        names, _cells
    )
