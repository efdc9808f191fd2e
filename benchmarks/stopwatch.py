"""Run a command, and record its exit status, wall time and peak memory.
Usage: stopwatch.py RECORD MOST_SECONDS COMMAND ...

This is a process of its own because a child's peak memory starts from its parent's, and the harness is large.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    record, most_seconds, *command = sys.argv[1:]
    began = time.perf_counter()
    child = os.posix_spawn(command[0], command, os.environ)
    signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
    signal.setitimer(signal.ITIMER_REAL, float(most_seconds))
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - began
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    Path(record).write_text(json.dumps([os.waitstatus_to_exitcode(status), seconds, megabytes]))
