"""Gives each argument to Gemini as a task, with the Interactions API, and streams the answer."""

import json
import sys
from typing import Any

from google import genai

TOOL: Any = {
    "type": "function",
    "name": "write_file",
    "parameters": {
        "type": "object",
        "properties": {"path": {"type": "string"}, "content": {"type": "string"}},
        "required": ["path", "content"],
    },
}


def write_file(path: str, content: str) -> str:
    print(f"write {path}: {content}")
    return "written"


client = genai.Client()  # reads GOOGLE_GEMINI_BASE_URL
for task in sys.argv[1:]:
    request: dict[str, Any] = {"input": task}
    while request["input"]:
        call_ids: dict[int, str] = {}
        arguments: dict[int, str] = {}
        events: Any = client.interactions.create(model="gemini-3-pro", tools=[TOOL], stream=True, **request)
        for event in events:
            if event.event_type == "interaction.created":
                request["previous_interaction_id"] = event.interaction.id
            elif event.event_type == "step.start" and event.step.type == "function_call":
                call_ids[event.index], arguments[event.index] = event.step.id, ""
            elif event.event_type == "step.delta" and event.delta.type == "arguments_delta":
                arguments[event.index] += event.delta.arguments or ""
            elif event.event_type == "step.delta" and event.delta.type == "text":
                print(event.delta.text, end="")
            elif event.event_type == "error":
                sys.exit(str(event.error))
        request["input"] = [
            {"type": "function_result", "name": "write_file", "call_id": call_id, "result": write_file(**json.loads(arguments[index]))}
            for index, call_id in call_ids.items()
        ]
    print()
