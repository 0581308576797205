import subprocess
import sys

PROBE = """
import gc, weakref
from bot.worker import heap

class Cycle:
    def __init__(self):
        self.itself = self

heap.freeze()
old = Cycle()
gc.collect()
watch = weakref.ref(old)
del old
print(watch() is None)
heap.trim()
print(watch() is None)
"""


def test_cycles_that_grew_old_are_given_back():
    assert subprocess.check_output([sys.executable, "-c", PROBE], text=True).split() == ["False", "True"]
