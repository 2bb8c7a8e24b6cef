"""Put the server together, and run it."""

from __future__ import annotations

import asyncio
import gc
import logging
import multiprocessing
import os
from typing import BinaryIO, NoReturn

from pygls.io_ import StdoutWriter

from opgraph.lsp import (
    background,
    binaries,
    commands,
    completion,
    configuration,
    decorations,
    diff,
    edits,
    explain,
    hierarchy,
    hover,
    lifecycle,
    listings,
    navigation,
    outline,
    picture,
    rewriting,
    synchronisation,
    transport,
)
from opgraph.lsp.session import Session

_FEATURES = (
    lifecycle,
    configuration,
    background,
    synchronisation,
    listings,
    binaries,
    commands,
    explain,
    diff,
    hover,
    navigation,
    outline,
    decorations,
    hierarchy,
    edits,
    rewriting,
    completion,
    picture,
)


def create_session() -> Session:
    session = Session()
    for feature in _FEATURES:
        feature.register(session)
    return session


def serve() -> None:
    """Serve one client on standard input and output, then end the process."""
    logging.basicConfig(format="%(levelname)s %(name)s: %(message)s")
    # pygls warns of what is ordinary, such as a cancellation that comes after the answer.
    logging.getLogger("pygls").setLevel(logging.ERROR)
    asyncio.run(_run(*transport.claim_stdio()))


async def _run(incoming: BinaryIO, outgoing: BinaryIO) -> NoReturn:
    session = create_session()
    # What has been imported is never garbage, and each collection would otherwise go through it.
    gc.freeze()
    session.protocol.set_writer(StdoutWriter(outgoing))
    transport.start_reading(incoming, session.protocol.receive, session.ended.set)
    try:
        await session.ended.wait()
    finally:
        session.writing.shutdown(cancel_futures=True)
        for worker in multiprocessing.active_children():
            worker.kill()
        # An ordinary exit would wait for any thread that is still reading a large model.
        os._exit(0 if session.protocol.is_shut_down else 1)
