"""Casts for constants in kernels.

numba compiles a function again for each literal that it is passed, and for a variable that starts
as one. A cast avoids that, and LLVM still sees the constant.
"""

from collections.abc import Callable
from typing import cast

import numba

int64 = cast(Callable[[int], int], numba.int64)
boolean = cast(Callable[[bool], bool], numba.boolean)
