"""Uses each part of the SDK, or misbehaves, as the record's `deed` says. ../js has its twin."""

import os
import random
import time
import uuid
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from hbulk_sdk import Output, Record, Reject, java

OWN_GENERATOR = random.Random()


@dataclass
class Config:
    word: str = "plain"


def recurse() -> None:
    recurse()


def map(record: Record, out: Output, config: Config) -> None:
    if not record.get("deed"):
        for name in record:
            out.row(record["id"]).put(("d", name), f"{type(record[name]).__name__} {record[name]}")
        return
    row = out.row(record["ID"])
    match record["deed"]:
        case "values":
            print("hello from", record["_line"])
            for qualifier, value in [("z", "é\U0001f600"), ("a", 7), ("m", None), ("t", True), ("long", "x" * 200)]:
                row.put(f"d:{qualifier}", value)
            row.put(("e", b"\0\xff"), config.word)
        case "java":
            row.put("d:", java.boolean(True) + java.short(-2) + java.integer(3) + java.long(-4) + java.single(1.5))
            row.put("e:", java.decimal(Decimal("-128.50")) + java.integer(java.hash_code("polygenelubricants")))
        case "versions":
            row.put("d:v", "now")
            out.row(record["id"], timestamp=2000, ttl=5).put("d:v", "later")
            out.row(record["id"], timestamp=5).delete("d:v")
            out.row(record["id"], timestamp=7).delete_version("d:v")
            out.row("index", timestamp=9).delete_row()
        case "store NULs":
            out.row("k\0").put("d:\0", "a\0b")
        case "store half a character":
            row.put("d:v", "\0\ud800")
        case "twice":
            row.put("d:v", "same")
            row.put("d:v", "same")
        case "reject":
            row.put("d:v", "must not be kept")
            raise Reject("not this one")
        case "throw":
            raise ValueError("no good")
        case "look around":
            seen = Path("/etc/passwd").exists() or "SECRET" in os.environ
            row.put("d:v", f"{seen} {int(time.time() * 1000)} {random.random()}".lower())
        case "draw":
            row.put("d:v", f"{uuid.uuid4()} {random.random()} {OWN_GENERATOR.random()}")
        case "containers":
            row.put("d:list", (1, "é", None, True, b"\0\xff"))
            row.put("d:map", {"a": {"b": [1.5]}})
            row.put("d:set", {2, 1})
        case "store a function":
            row.put("d:v", record["id"].upper)
        case "store a nested NaN":
            row.put("d:v", [float("nan")])
        case "misspell":
            row.put("d:v", record["deeed"])
        case "recurse":
            recurse()
        case "hoard":
            hoard = []
            while True:
                hoard.append(bytes(8 << 20))
        case "loop":
            while True:
                pass
