"""Runs a command, such as one worker's, and says what it has read and its peak memory."""
import os
import sys
from pathlib import Path


def main() -> None:
    child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ)
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    read = Path(f"/proc/{child}/io").read_text().split()[1]
    _, status, usage = os.wait4(child, 0)
    sys.stderr.write(f"usage: {read} bytes read, {usage.ru_maxrss * 1024} bytes held\n")
    sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main()
