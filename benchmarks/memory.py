"""How far one call raises the resident memory of a process, as Linux counts it."""

import importlib
import re
from pathlib import Path

from benchmarks.child import in_child
from benchmarks.timing import compiled, copies


def _status_bytes(field):
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.search(rf"{field}:\s*(\d+) kB", status)[1])


def _peak_in_this_process(table, name, options):
    module, _, variable = table.rpartition(".")
    kernels = getattr(importlib.import_module(module), variable)
    function, make_arguments, timed, checked = kernels[name]
    if options is not None:
        function = compiled(function, **options)
    function(*make_arguments(checked))
    # Pages of an argument that nothing has touched yet must not count as the call's.
    arguments = copies(make_arguments(timed))
    Path("/proc/self/clear_refs").write_text("5")  # Restart the high-water mark from here.
    before = _status_bytes("VmRSS")
    result = function(*arguments)
    peak = _status_bytes("VmHWM")
    del result
    return max(peak - before, 0)


def peak_megabytes(table, name, options=None):
    """The peak beyond the arguments, result included, of a kernel in the table of this dotted name.

    With `options` it is compiled with them, and otherwise run as it is. None where the system does
    not tell.
    """
    if not Path("/proc/self/clear_refs").exists():
        return None
    # With this threshold malloc returns what is freed, so the call cannot hide in old pages.
    peak = in_child(_peak_in_this_process, table, name, options, MALLOC_MMAP_THRESHOLD_="65536")
    return peak / 1e6
