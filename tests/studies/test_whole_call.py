import signal
import sys
import time

import pytest

from ctrnn_synergies.studies.whole_call import whole_call


class Interrupted:
    """Python can pass on an exception neither from here nor from a collector's callback."""

    def __del__(self):
        raise KeyboardInterrupt


@whole_call()
def work_that_misses_its_interrupt():
    Interrupted()
    for _ in range(3000):
        time.sleep(0.01)


def test_a_ctrl_c_that_python_drops_still_stops_the_call():
    hook = sys.unraisablehook
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a runner may ignore it
    try:
        with pytest.raises(KeyboardInterrupt):
            work_that_misses_its_interrupt()
    finally:
        signal.signal(signal.SIGINT, handler)
    assert sys.unraisablehook is hook
