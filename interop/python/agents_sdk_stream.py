"""Gives each argument to the OpenAI Agents SDK as a task, and streams the answer."""

import asyncio
import sys

from agents import Agent, Runner, function_tool


@function_tool
def write_file(path: str, content: str) -> str:
    """Write a file."""
    print(f"write {path}: {content}")
    return "written"


async def main() -> None:
    agent = Agent(name="Writer", tools=[write_file])  # reads OPENAI_BASE_URL
    for task in sys.argv[1:]:
        result = Runner.run_streamed(agent, task)
        async for event in result.stream_events():
            if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
                print(event.data.delta, end="")
        print()


asyncio.run(main())
