"""Talks to a server with the official client, and prints what it got as JSON."""

import base64
import json
import sys
from pathlib import Path

import openai

base_url, token, photo = sys.argv[1:]
client = openai.OpenAI(base_url=base_url, api_key=token, max_retries=0)
[model] = [model.id for model in client.models.list()]


def about(url):
    parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "What animal is this?"}]
    return [{"role": "user", "content": parts}]


def refusal(client=client, **options):
    try:
        client.chat.completions.create(model=model, **options)
    except openai.APIStatusError as error:
        return [type(error).__name__, error.code]


def model_refusal(client: openai.OpenAI, name: str) -> list[str | None] | None:
    try:
        client.models.retrieve(name)
    except openai.APIStatusError as error:
        return [type(error).__name__, error.type]
    return None


messages = about("data:image/png;base64," + base64.b64encode(Path(photo).read_bytes()).decode())
tools = [{"type": "function", "function": {"name": "zoom"}}]
whole = client.chat.completions.create(model=model, messages=messages, max_tokens=20, tools=tools)
chunks = list(
    client.chat.completions.create(
        model=model, messages=messages, max_tokens=20, stream=True, stream_options={"include_usage": True}
    )
)
follow_up = [*messages, whole.choices[0].message, {"role": "user", "content": "What colour is it?"}]
second = client.chat.completions.create(model=model, messages=follow_up, max_tokens=5)
seen = {
    "whole": whole.model_dump(),
    "streamed": "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices),
    "last_chunk": chunks[-1].model_dump(),
    "second": second.model_dump(),
    "model": client.models.retrieve(model).id,
    "model_refusals": [
        model_refusal(client, "nobody/nothing"),
        model_refusal(client.with_options(api_key="wrong"), model),
    ],
    "refusals": [
        refusal(messages=about("http://127.0.0.1:9/cat.png"), stream=True),
        refusal(messages=[{"role": "user", "content": "word " * 9000}]),
        refusal(messages=messages, tools=tools, tool_choice="required"),
        refusal(client.with_options(api_key="wrong"), messages=messages),
    ],
}
json.dump(seen, sys.stdout)
