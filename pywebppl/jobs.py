"""What surrounds a chain or a sweep's point that runs on another process or thread."""

import sys
from functools import partial
from typing import Any

from pywebppl import __version__
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.parallel.spread import Task
from pywebppl.stack import on_deep_stack

BUILD = f"pywebppl {__version__} on Python {sys.version_info.major}.{sys.version_info.minor}"


def run_job(build: str, frames: int, task: Task, job: Any) -> Any:
    """`build` and `frames` are the sender's. A job holds byte code, which no other can run."""
    if build != BUILD:
        raise WebPPLError(f"a worker has {BUILD}, but the job needs {build}")
    return on_deep_stack(partial(task, job), frames)
