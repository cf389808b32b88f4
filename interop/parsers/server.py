"""Serves Chat Completions through vLLM's own parsers and response code, with no model behind them.

A request's `model` names the tool-call parser. Its first message is JSON:
the `text` that the model writes, and the `pace`, which is the number of tokens in each step.
The server prints its URL, and needs the vLLM release that is to be measured on PYTHONPATH.
"""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import import_module, metadata
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import standins

standins.install()
OLD = metadata.version("vllm").startswith("0.13.")
serving: Any = import_module("vllm.entrypoints.openai." + ("serving_chat" if OLD else "chat_completion.serving"))
outputs: Any = import_module("vllm.outputs")

# MARKERS are single tokens in the vocabularies of the models that write them.
MARKERS = [
    "<think>", "</think>", "<tool_call>", "</tool_call>", "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>",
    "<minimax:tool_call>", "</minimax:tool_call>",
]
TOKEN = re.compile("|".join(map(re.escape, MARKERS)) + r"| ?\w{1,6}|[^\w\s<]{1,2}|\s+|<")
END = 0  # the token that ends a turn, which has no text


class Tokenizer:
    """Splits text into markers, short words and punctuation, and numbers each piece when it first meets it."""

    def __init__(self) -> None:
        self.pieces = ["", *MARKERS]
        self.all_special_tokens: list[str] = []
        self.all_special_ids: list[int] = []

    def get_vocab(self) -> dict[str, int]:
        return {marker: self.pieces.index(marker) for marker in MARKERS}

    def encode(self, text: str, **options: Any) -> list[int]:
        found = TOKEN.findall(text)
        self.pieces += sorted(set(found) - set(self.pieces))
        return [self.pieces.index(piece) for piece in found]

    def decode(self, ids: list[int], **options: Any) -> str:
        return "".join(self.pieces[i] for i in ids)


tokenizer = Tokenizer()


@cache
def chat(parser: str) -> Any:
    """Returns vLLM's handler of Chat requests, set up as its flag --tool-call-parser would do it."""
    unknown = SimpleNamespace(model_type="unknown")
    config = MagicMock(hf_config=unknown, hf_text_config=unknown, hf_overrides={}, generation_config="vllm", get_diff_sampling_param=dict)
    engine = MagicMock(model_config=config, vllm_config=None)
    engine.renderer.tokenizer = tokenizer
    options: dict[str, Any] = {"chat_template": None, "chat_template_content_format": "auto"} if OLD else {"online_renderer": None}
    options |= {"request_logger": None, "enable_auto_tools": True, "tool_parser": parser}
    return serving.OpenAIServingChat(engine, engine, "assistant", **options)


async def generate(text: str, pace: int | None) -> AsyncIterator[Any]:
    """Yields what the engine would: a few tokens at a time, or all at once if there is no pace."""
    ids = [*tokenizer.encode(text), END]
    size = pace or len(ids)
    for start in range(0, len(ids), size):
        step = ids[start : start + size]
        finish = "stop" if END in step else None
        output = outputs.CompletionOutput(0, tokenizer.decode(step), step, None, None, finish_reason=finish)
        yield outputs.RequestOutput("1", "", tokenizer.encode("<think></think>"), None, [output], finish is not None)


async def answer(body: dict[str, Any]) -> tuple[int, str, str]:
    """Returns the status, content type and body of the response."""
    script, handler = json.loads(body["messages"][0]["content"]), chat(body["model"])
    request = serving.ChatCompletionRequest(**body, chat_template_kwargs={"enable_thinking": False})
    generated = generate(script["text"], script["pace"] if request.stream else None)
    arguments = (request, generated, "chatcmpl-1", body["model"], body["messages"], tokenizer, serving.RequestResponseMetadata(request_id="1"))
    if request.stream:
        options = {} if OLD else {"chat_template_kwargs": request.chat_template_kwargs}
        events = [event async for event in handler.chat_completion_stream_generator(*arguments, **options)]
        return 200, "text/event-stream", "".join(events)
    options = {}
    if not OLD:
        options["parser"] = handler._make_parser(request, tokenizer, request.chat_template_kwargs)
    response = await handler.chat_completion_full_generator(*arguments, **options)
    return response.error.code if hasattr(response, "error") else 200, "application/json", response.model_dump_json()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, content_type, text = asyncio.run(answer(body))
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
