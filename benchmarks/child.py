"""Call a function in a new Python process. Its arguments and its result travel as JSON."""

import json
import os
import subprocess
import sys
from pathlib import Path


def in_child(function, *arguments, **variables):
    """`variables` change the child's environment; None removes one."""
    environment = {k: v for k, v in (os.environ | variables).items() if v is not None}
    code = (
        f"import json, sys; from {function.__module__} import {function.__name__} as function; "
        "print(json.dumps(function(*json.loads(sys.argv[1]))))"
    )
    command = [sys.executable, "-c", code, json.dumps(arguments)]
    root = Path(__file__).parents[1]
    return json.loads(subprocess.check_output(command, env=environment, cwd=root))
