"""Run a command, then write its seconds and peak MiB to a file: stopwatch.py FILE COMMAND...

A child's peak memory starts at its parent's size, so this small process does the measuring.
"""

import os
import sys
import time

report, *command = sys.argv[1:]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
seconds = time.perf_counter() - start
with open(report, "w") as file:
    print(seconds, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10), file=file)
sys.exit(os.waitstatus_to_exitcode(status))
