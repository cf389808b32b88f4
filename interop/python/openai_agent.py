"""Gives each argument to a model as a task, with OpenAI's Responses API."""

import json
import sys

from openai import OpenAI, omit
from openai.types.responses import FunctionToolParam, ResponseInputParam

TOOL: FunctionToolParam = {
    "type": "function",
    "name": "write_file",
    "strict": False,
    "parameters": {
        "type": "object",
        "properties": {"path": {"type": "string"}, "content": {"type": "string"}},
        "required": ["path", "content"],
    },
}


def write_file(path: str, content: str) -> str:
    print(f"write {path}: {content}")
    return "written"


client = OpenAI()  # reads OPENAI_BASE_URL
for task in sys.argv[1:]:
    news: ResponseInputParam = [{"role": "user", "content": task}]
    previous = None
    while news:
        response = client.responses.create(model="gpt-5.6", tools=[TOOL], input=news, previous_response_id=previous or omit)
        previous = response.id
        news = [
            {"type": "function_call_output", "call_id": item.call_id, "output": write_file(**json.loads(item.arguments))}
            for item in response.output
            if item.type == "function_call"
        ]
    print(response.output_text)
