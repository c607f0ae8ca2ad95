"""Compiled functions travel to other processes, also to those that lack their source."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.support.processes import output_of, write

FUNCTION = """
    import numpy as np
    from loopwright import jit

    WEIGHTS = np.array([1.0, 2.0, 3.0])

    def weight(i):
        return WEIGHTS[i % 3]

    @jit
    def total(n):
        s = 0.0
        for i in range(n):
            s += weight(i)
        return float(s)

    if __name__ == "__main__":
        assert total(1) == 1.0
"""
WAYS = {
    "fork": """
        import multiprocessing
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(total, [3, 4]))
    """,
    "spawn": """
        import multiprocessing
        with multiprocessing.get_context("spawn").Pool(2) as pool:
            print(pool.map(total, [3, 4]))
    """,
    "joblib": """
        from joblib import Parallel, delayed
        print(Parallel(n_jobs=2)(delayed(total)(n) for n in [3, 4]))
    """,
    "dask": """
        from dask.distributed import Client
        with Client(n_workers=2, host="127.0.0.1", dashboard_address=None) as client:
            print(client.gather(client.map(total, [3, 4])))
    """,
}
LOAD = "import pickle; print(pickle.load(open('total.pickle', 'rb'))(4))"


@pytest.mark.parametrize("way", WAYS)
def test_workers_run_a_function_of_the_main_script(tmp_path, way):
    write(tmp_path, "main.py", FUNCTION + WAYS[way])
    assert output_of(tmp_path, "main.py") == "[6.0, 7.0]"


def test_a_pickle_opens_where_the_source_is_gone(tmp_path):
    dump = "        import pickle; pickle.dump(total, open('total.pickle', 'wb'))"
    script = write(tmp_path, "main.py", FUNCTION + dump)
    output_of(tmp_path, script)
    script.unlink()
    assert output_of(tmp_path, "-c", LOAD, LOOPWRIGHT_CACHE_DIR="another") == "7.0"


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="it holds the bytecode of 3.11")
def test_a_pickle_of_format_version_1_opens(tmp_path):
    """Release 0.1.0 wrote it, from `FUNCTION`."""
    shutil.copy(Path(__file__).with_name("version_1.pickle"), tmp_path / "total.pickle")
    assert output_of(tmp_path, "-W", "error::UserWarning", "-c", LOAD) == "7.0"


def test_a_function_from_a_notebook_cell_pickles(tmp_path):
    write(tmp_path, "cell.txt", FUNCTION)
    notebook = """
        import IPython
        shell = IPython.InteractiveShell()
        shell.run_cell(open("cell.txt").read()).raise_error()
        shell.run_cell("import pickle; open('total.pickle', 'wb').write(pickle.dumps(total))")
    """
    output_of(tmp_path, write(tmp_path, "notebook.py", notebook), IPYTHONDIR=str(tmp_path))
    assert output_of(tmp_path, "-c", LOAD, LOOPWRIGHT_CACHE_DIR="another") == "7.0"
