"""A frame's columns, in forms that reach hbulk whole through Arrow."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

# Python's Arrow has no type for the first, and the second would come as Spark's inner encoding.
_INTERVAL, _VARIANT = "yearmonthinterval", "variant"


def for_arrow(df: DataFrame) -> DataFrame:
    """The columns are named by their place, since Spark would read a dot in a name as a path."""
    numbered = df.toDF(*(f"c{index}" for index, _ in enumerate(df.columns)))
    return numbered.select([_converted(field).alias(field.name) for field in numbered.schema])


def _converted(field: StructField) -> Column:
    column = sql.col(field.name)
    if field.dataType.typeName() == _INTERVAL:
        return column.cast("string")
    return sql.to_json(column) if _needs_text(field.dataType) else column


def _needs_text(kind: DataType) -> bool:
    if isinstance(kind, ArrayType):
        return _needs_text(kind.elementType)
    if isinstance(kind, MapType):
        return _needs_text(kind.keyType) or _needs_text(kind.valueType)
    if isinstance(kind, StructType):
        return any(_needs_text(field.dataType) for field in kind)
    return kind.typeName() in (_INTERVAL, _VARIANT)
