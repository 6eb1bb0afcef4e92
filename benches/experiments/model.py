"""A loopback chat completions server. It prints its port, and serves until killed.

It answers `q7` with `a7`. The model `looker-N` works for N turns. A GET gives the number of calls.
An argument gives the seconds that each call takes; without one there is no latency.
"""

import asyncio
import json
import re
import sys
from typing import Any

LATENCY = float(sys.argv[1]) if sys.argv[1:] else 0


def message(request: Any) -> dict[str, Any]:
    if not request["model"].startswith("looker-"):
        number = re.findall(r"q(\d+)", json.dumps(request["messages"][-1]))[-1]
        return {"role": "assistant", "content": f"a{number}"}
    turn = sum(it["role"] == "assistant" for it in request["messages"]) + 1
    function = {"name": "write_file", "arguments": json.dumps({"path": "notes", "content": "."})}
    if request["model"] == f"looker-{turn}":
        function = {"name": "propose_finish", "arguments": "{}"}
    call = {"index": 0, "id": f"call_{turn}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def stream(whole: dict[str, Any]) -> str:
    """The reply in the events that OpenAI sends: the role, the words, the end and the counts."""
    deltas = [{"role": "assistant", "content": ""}, whole["choices"][0]["message"], {}]
    chunk = whole | {"object": "chat.completion.chunk", "usage": None}
    events = [
        chunk | {"choices": [{"index": 0, "delta": it, "finish_reason": None if it else "stop"}]}
        for it in deltas
    ]
    events.append(chunk | {"choices": [], "usage": whole["usage"]})
    return "".join(f"data: {it}\n\n" for it in [*map(json.dumps, events), "[DONE]"])


class Connection(asyncio.Protocol):
    calls = 0

    def connection_made(self, transport: Any) -> None:
        self.transport, self.buffer = transport, b""

    def data_received(self, data: bytes) -> None:
        self.buffer += data
        head, found, rest = self.buffer.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: *(\d+)", head)
        if not found or length and len(rest) < int(length[1]):
            return
        self.buffer = b""
        request = json.loads(rest) if length else {}
        if request.get("stream"):
            kind, body = b"text/event-stream", stream(self.answer(request)).encode()
        else:
            answer = self.answer(request) if length else Connection.calls
            kind, body = b"application/json", json.dumps(answer).encode()
        form = b"HTTP/1.1 200 OK\r\ncontent-type: %s\r\ncontent-length: %d\r\n\r\n%s"
        reply = form % (kind, len(body), body)
        asyncio.get_running_loop().call_later(LATENCY if length else 0, self.transport.write, reply)

    def answer(self, request: Any) -> dict[str, Any]:
        Connection.calls += 1
        return {
            "id": f"chatcmpl-{Connection.calls}",
            "object": "chat.completion",
            "created": 0,
            "model": request["model"],
            "choices": [{"index": 0, "message": message(request), "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12},
        }


async def main() -> None:
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
