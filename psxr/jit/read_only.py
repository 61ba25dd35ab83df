"""Records that kernels never write to.

LLVM has to assume that any store may change any field. Told otherwise, it reads a field once, and
leaves out of a loop whatever a test of that field before the loop has ruled out.
"""

import functools
from typing import Any

import numba
import numpy as np
from numba import extending, types
from numba.core import cgutils


def read_only(dtype: np.dtype[np.void]) -> None:
    """Promise that only Python writes to the number fields of such records."""
    record: Any = numba.from_dtype(dtype)
    for name, kind in record.members:
        if isinstance(kind, types.Number | types.Boolean):
            extending.lower_getattr(record, name)(functools.partial(_read_field, name))


def _read_field(name: str, context: Any, builder: Any, record: Any, base: Any) -> Any:
    model = context.data_model_manager[record.typeof(name)]
    address = cgutils.get_record_member(builder, base, record.offset(name), model.get_data_type())
    value = builder.load(address)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return model.from_data(builder, value)
