import re

import numpy as np

from tracker.geometry.kernel import Kernel
from tracker.geometry.solver import solve_in_place


def test_a_kernel_holds_its_own_copy_of_those_it_calls():
    """A call that is left to the linker reaches other code when fresh than when cached."""
    outer = Kernel(lambda system: solve_in_place(system), targetoptions=dict(solve_in_place.targetoptions))
    system = np.hstack([4 * np.eye(4), np.ones((4, 1)), np.zeros((4, 11))]).astype(np.float32)
    np.testing.assert_allclose(outer(system), 0.25, 1e-5)
    (code,) = outer.inspect_llvm().values()
    assert not re.search(r"call .*@_ZN7tracker\w*solve_in_place", code)
