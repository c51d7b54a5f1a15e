"""Mends what pandas and Polars would lose or garble on the way to Arrow."""

import sys
from typing import Any


def intact(data: Any) -> Any:
    # A library that was never imported made no frame.
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(data, pandas.DataFrame):
        index = data.index
        # `set_index` makes one of these from any evenly spaced numbers, and it gets no column in Arrow.
        if isinstance(index, pandas.RangeIndex) and index.name is not None:
            return data.set_axis(pandas.Index(index.to_numpy(), name=index.name))
    if polars and isinstance(data, polars.DataFrame):
        # Polars would hand over their addresses.
        if objects := [name for name, kind in data.schema.items() if kind == polars.Object]:
            raise TypeError(f"the column `{objects[0]}` holds Python objects: drop it, or convert it to text")
        # Polars gives this type a buffer, which Arrow's interface does not allow.
        return data.cast({polars.Null: polars.String})
    return data
