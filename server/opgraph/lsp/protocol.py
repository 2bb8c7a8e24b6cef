"""pygls's protocol, mended so that every request gets an answer and nothing piles up."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeAlias

from lsprotocol import types
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInvalidParams,
    JsonRpcInvalidRequest,
    JsonRpcMethodNotFound,
    JsonRpcParseError,
    JsonRpcServerNotInitialized,
)
from pygls.protocol import LanguageServerProtocol, lsp_method

from opgraph.errors import RefusalError
from opgraph.lsp.encoding import Encoded, encode_in_pieces, encode_message
from opgraph.lsp.enumerations import admit_unknown_values
from opgraph.text.names import quoted

logger = logging.getLogger(__name__)

Json: TypeAlias = dict[str, Any]
"""Answers are built as plain JSON, which costs a fraction of what lsprotocol's classes do."""

# pygls would keep a copy of each document in its own class, which is slow and miscounts lines.
_REPLACED = (types.TEXT_DOCUMENT_DID_OPEN, types.TEXT_DOCUMENT_DID_CHANGE, types.TEXT_DOCUMENT_DID_CLOSE, types.EXIT)
_FREQUENT = (
    types.TEXT_DOCUMENT_DID_CHANGE,
    types.TEXT_DOCUMENT_HOVER,
    types.TEXT_DOCUMENT_INLAY_HINT,
    types.TEXT_DOCUMENT_COMPLETION,
)


def text_argument(arguments: Json, key: str) -> str:
    value = arguments.get(key)
    if not isinstance(value, str):
        raise JsonRpcInvalidParams(f"The command needs {quoted(key)}, a string.")
    return value


class Protocol(LanguageServerProtocol):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        admit_unknown_values(self._converter)
        # The converter writes a function for each type on first use, for which a keystroke should not wait.
        for method in _FREQUENT:
            self._converter.get_structure_hook(self.get_message_type(method))
        self._encoder = json.JSONEncoder(separators=(",", ":"), default=self._serialize_message)

    def encode(self, result: object) -> Encoded:
        """Encodes a request's result ahead of sending it. Any thread may call this."""
        return encode_in_pieces(result, self._encoder)

    def _register_builtin_features(self) -> None:
        super()._register_builtin_features()  # type: ignore[no-untyped-call]
        for method in _REPLACED:
            del self.fm.builtin_features[method]

    def get_message_type(self, method: str) -> type[Any] | None:
        """An edit is sent as plain JSON, which lsprotocol's class for its request does not take."""
        return None if method == types.WORKSPACE_APPLY_EDIT else super().get_message_type(method)

    @property
    def is_shut_down(self) -> bool:
        return self._shutdown

    def receive(self, body: bytes) -> None:
        message: Json = {}
        try:
            message = _parsed(body)
            if self._admits(message):
                self.handle_message(self.structure_message(message))  # type: ignore[arg-type,unused-ignore]
        except JsonRpcException as error:
            logger.warning("A message was refused: %s", error.message)
            # Notifications and responses are never answered; what may have been a request is.
            if not message or ("id" in message and "method" in message):
                self._send_data({"jsonrpc": self.VERSION, "id": message.get("id"), "error": error.to_response_error()})

    def _admits(self, message: Json) -> bool:
        """Returns False for a notification to pass over. Raises for a request that must be refused."""
        method = message.get("method")
        if message.get("jsonrpc") != self.VERSION or not isinstance(message.get("method", ""), str):
            raise JsonRpcInvalidRequest
        if method is None:
            return "id" in message
        if method == types.EXIT:
            return True
        if self._shutdown:
            raise JsonRpcInvalidRequest("The server has been shut down.")
        # pygls sets this attribute when it answers `initialize`, which must come first and only once.
        is_initialized = hasattr(self, "server_capabilities")
        if is_initialized and method == types.INITIALIZE:
            raise JsonRpcInvalidRequest
        if not is_initialized and method != types.INITIALIZE:
            raise JsonRpcServerNotInitialized
        known = method in self.fm.features or method in self.fm.builtin_features or method == types.CANCEL_REQUEST
        if not known and "id" in message:
            raise JsonRpcMethodNotFound.of(method)
        return known

    def _execute_handler(
        self,
        msg_id: int | str,
        handler: Callable[[Any], Any],
        callback: Callable[[Future[Any]], None],
        args: tuple[Any, ...] | None = None,
        kwargs: Json | None = None,
    ) -> None:
        def finish(future: Future[Any]) -> None:
            # pygls forgets the futures of requests, but not those of notifications.
            self._request_futures.pop(msg_id, None)
            callback(future)

        super()._execute_handler(msg_id, handler, finish, args, kwargs)

    def _send_handler_result(self, future: Future[Any], *, msg_id: int | str) -> None:
        error = None if future.cancelled() else future.exception()
        if isinstance(error, RefusalError | OSError):
            error = JsonRpcException(_explained(error), types.LSPErrorCodes.RequestFailed.value)
        if isinstance(error, JsonRpcException):
            self._send_response(msg_id, error=error.to_response_error())
        else:
            super()._send_handler_result(future, msg_id=msg_id)

    def _check_handler_result(self, future: Future[Any]) -> None:
        if not future.cancelled() and future.exception() is not None:
            logger.error("A notification failed", exc_info=future.exception())

    def _send_response(self, msg_id: int | str, result: Any = None, error: types.ResponseError | None = None) -> None:
        outcome = {"result": result} if error is None else {"error": error}
        self._send_data({"jsonrpc": self.VERSION, "id": msg_id, **outcome})

    def _send_data(self, data: Any) -> None:
        """Unlike pygls's own, this takes a result or parameters that are encoded already."""
        if self.writer is not None:
            body = encode_message(data if isinstance(data, dict) else self._serialize_message(data), self._encoder)
            header = b"Content-Length: %d\r\n\r\n" % len(body) if self._include_headers else b""
            self.writer.write(header + body)

    def notify(self, method: str, params: Any = None) -> None:
        self._send_data({"jsonrpc": self.VERSION, "method": method, "params": params})

    @lsp_method(types.WORKSPACE_EXECUTE_COMMAND)
    async def lsp_workspace__execute_command(self, params: types.ExecuteCommandParams) -> Any:  # type: ignore[override]
        """Each command is a coroutine that takes one object."""
        command = self.fm.commands.get(params.command)
        if command is None:
            raise JsonRpcInvalidParams(f"There is no command {quoted(params.command)}.")
        match params.arguments:
            case [dict() as arguments]:
                return await command(arguments)
        raise JsonRpcInvalidParams(f"{params.command} takes one argument, an object.")


def _explained(error: RefusalError | OSError) -> str:
    """Gives a message fit to show."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


def _parsed(body: bytes) -> Json:
    try:
        message = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise JsonRpcParseError from error
    if not isinstance(message, dict) or not isinstance(message.get("id"), int | str | None):
        raise JsonRpcInvalidRequest
    return message
