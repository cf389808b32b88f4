"""Gives each argument to Anthropic's tool runner as a task, and streams the answer. The runner keeps a thread."""

import sys

from anthropic import Anthropic, beta_tool


@beta_tool
def write_file(path: str, content: str) -> str:
    """Write a file."""
    print(f"write {path}: {content}")
    return "written"


client = Anthropic()  # reads ANTHROPIC_BASE_URL
for task in sys.argv[1:]:
    runner = client.beta.messages.tool_runner(
        model="claude-sonnet-5-5",
        max_tokens=4096,
        tools=[write_file],
        messages=[{"role": "user", "content": task}],
        stream=True,
    )
    for turn in runner:
        for text in turn.text_stream:
            print(text, end="")
    print()
