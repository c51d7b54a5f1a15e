"""Loads a Spark DataFrame into HBase, with the executors doing the work."""

from ._driver import bulk_load

__all__ = ["bulk_load"]
