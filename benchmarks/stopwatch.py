"""Run a command, and record its exit status, wall time and peak memory. Usage: stopwatch.py RECORD COMMAND ...

This is a process of its own because a child's peak memory starts from its parent's, and the harness is large.
"""

import json
import os
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    record, *command = sys.argv[1:]
    began = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - began
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    Path(record).write_text(json.dumps([os.waitstatus_to_exitcode(status), seconds, megabytes]))
