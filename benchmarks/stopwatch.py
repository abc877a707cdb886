"""`stopwatch.py REPORT COMMAND...` runs a command and writes its seconds, peak megabytes and exit status.

It is a process of its own because a child inherits the peak memory of whatever starts it.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
    seconds = time.perf_counter() - start
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    with open(sys.argv[1], "w", encoding="utf-8") as report:
        print(seconds, megabytes, os.waitstatus_to_exitcode(status), file=report)
