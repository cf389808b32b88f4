"""Gives each argument to Gemini as a task, with automatic function calling."""

import sys

from google import genai


def write_file(path: str, content: str) -> str:
    """Write a file."""
    print(f"write {path}: {content}")
    return "written"


client = genai.Client()  # reads GOOGLE_GEMINI_BASE_URL
for task in sys.argv[1:]:
    chat = client.chats.create(model="gemini-3-pro", config={"tools": [write_file]})
    print(chat.send_message(task).text)
