"""Writes a file for a model whose address and key are in the working folder's .env file."""

import json
import sys
from pathlib import Path
from typing import Any

import dotenv
import openai

SCHEMA = {"type": "object", "properties": {"file_path": {"type": "string"}, "content": {"type": "string"}}}


def main(prompt: str) -> None:
    dotenv.load_dotenv(Path.cwd() / ".env")
    client = openai.OpenAI(max_retries=0)
    history: list[Any] = [{"role": "user", "content": prompt}]
    tools: list[Any] = [{"type": "function", "function": {"name": "write_file", "parameters": SCHEMA}}]
    while True:
        reply = client.chat.completions.create(model="m", messages=history, tools=tools).choices[0].message
        if not reply.tool_calls:
            print(reply.content)
            return
        history.append(reply)
        for call in reply.tool_calls:
            assert call.type == "function"
            wanted = json.loads(call.function.arguments)
            with Path(wanted["file_path"]).open("a", encoding="utf-8") as file:
                file.write(wanted["content"])
            history.append({"role": "tool", "tool_call_id": call.id, "content": "written"})


main(sys.argv[1])
