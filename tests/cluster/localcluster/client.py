"""Calls to a cluster's Java client. Resident.java gives their layout."""

import os
import select
import socket
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import ClusterError

HEADER = struct.Struct(">II")


@dataclass(frozen=True)
class Reply:
    status: int
    stdout: bytes
    stderr: bytes


class Call:
    """It is under way as soon as it is made. `program` is admin, dfs or tool."""

    def __init__(self, port: int, program: str, user: str, args: Sequence[str]) -> None:
        self.line = " ".join([program, *args])
        request = b"".join(os.fsencode(field) + b"\0" for field in [program, user, str(Path.cwd()), *args])
        try:
            self.stream = socket.create_connection(("127.0.0.1", port))
            self.stream.sendall(request)
            self.stream.shutdown(socket.SHUT_WR)
        except OSError as error:
            raise ClusterError(f"the cluster's Java client does not answer: {error}") from None

    def has_ended(self) -> bool:
        readable, _, _ = select.select([self.stream], [], [], 0)
        return bool(readable)

    def reply(self) -> Reply:
        with self.stream, self.stream.makefile("rb") as replies:
            header = replies.read(HEADER.size)
            if len(header) < HEADER.size:
                raise ClusterError(f"the cluster's Java client died during {self.line}")
            status, length = HEADER.unpack(header)
            return Reply(status, stdout=replies.read(length), stderr=replies.read())

    def output(self) -> str:
        """Its stdout, if it succeeds."""
        reply = self.reply()
        if reply.status != 0:
            printed = (reply.stdout + reply.stderr).decode(errors="replace")
            raise ClusterError(f"{self.line} failed:\n{printed}")
        return reply.stdout.decode()
