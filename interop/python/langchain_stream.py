"""Gives each argument to a LangChain agent as a task, and streams the answer. MODEL names the model."""

import os
import sys

from langchain.agents import create_agent
from langchain_core.messages import AIMessageChunk


def write_file(path: str, content: str) -> str:
    """Write a file."""
    print(f"write {path}: {content}")
    return "written"


agent = create_agent(os.environ["MODEL"], tools=[write_file])  # reads OPENAI_BASE_URL or ANTHROPIC_BASE_URL
for task in sys.argv[1:]:
    for message, _ in agent.stream({"messages": [{"role": "user", "content": task}]}, stream_mode="messages"):
        if isinstance(message, AIMessageChunk):
            print(message.text, end="")
    print()
