"""Gives each argument to a Pydantic AI agent as a task."""

import sys

from pydantic_ai import Agent

agent = Agent("openai:gpt-5.6")  # reads OPENAI_BASE_URL


@agent.tool_plain
def write_file(path: str, content: str) -> str:
    """Write a file."""
    print(f"write {path}: {content}")
    return "written"


for task in sys.argv[1:]:
    print(agent.run_sync(task).output)
