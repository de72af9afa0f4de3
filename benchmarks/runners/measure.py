"""Run a command, then print its wall time in seconds and its peak memory in bytes.

A child's peak starts from its parent's, so the parent has to be a process as small as this one.
"""

import resource
import subprocess
import sys
import time

start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(seconds, peak)
sys.exit(status)
