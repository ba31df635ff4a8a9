"""planted.py MILLISECONDS [fork]: spends that much CPU time in hot(), under Garden.caller()."""

import os
import sys
import time


def hot(total):
    for i in range(20000):
        total = (total * 31 + i) % 1000003
    return total


class Garden:
    def caller(self, total):
        return hot(total) + 1


def main():
    if "fork" in sys.argv and os.fork():
        os.wait()
    print(os.getpid(), flush=True)
    end = time.process_time() + int(sys.argv[1]) / 1000
    total = 0
    while time.process_time() < end:
        total = Garden().caller(total)


main()
