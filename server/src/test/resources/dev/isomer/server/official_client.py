"""Drives a server with the official client, which checks each response against its own types.

Usage: official_client.py BASE_URL KEY. The server has a language model and an embedding model.
"""

import json
import sys
from typing import Literal

import openai
import pydantic


class Weather(pydantic.BaseModel):
    sky: Literal["clear", "cloudy"]
    warm: bool


def refused(kind, call):
    try:
        call()
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


url, key = sys.argv[1:]
client = openai.OpenAI(base_url=url, api_key=key, max_retries=0, _strict_response_validation=True)
model, embedder = (entry.id for entry in client.models.list())
assert client.models.retrieve(model).id == model

messages = [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": "What is Oslo's weather?"}]
ask = {"model": model, "messages": messages, "seed": 3}
scored = {"max_completion_tokens": 24, "logprobs": True, "top_logprobs": 2}
whole = client.chat.completions.create(**ask, **scored)
chunks = list(client.chat.completions.create(**ask, **scored, stream=True, stream_options={"include_usage": True}))
choices = [choice for chunk in chunks for choice in chunk.choices]
assert "".join(choice.delta.content or "" for choice in choices) == whole.choices[0].message.content
streamed = [token for choice in choices if choice.logprobs for token in choice.logprobs.content]
assert streamed == whole.choices[0].logprobs.content
assert chunks[-1].usage.completion_tokens == whole.usage.completion_tokens == len(streamed)
print("chat:", ascii(whole.choices[0].message.content))

completion = client.completions.create(model=model, prompt="Oslo is", temperature=0, logprobs=1)
assert len(completion.choices[0].logprobs.tokens) == completion.usage.completion_tokens
print("completion:", ascii(completion.choices[0].text))

parsed = client.chat.completions.parse(**ask, response_format=Weather).choices[0].message.parsed
assert isinstance(parsed, Weather)
print("schema:", parsed)

tools = [openai.pydantic_function_tool(Weather, name="report")]
forced = {"tools": tools, "tool_choice": {"type": "function", "function": {"name": "report"}}}
choice = client.chat.completions.create(**ask, **forced).choices[0]
(call,) = choice.message.tool_calls
assert (choice.finish_reason, call.function.name) == ("tool_calls", "report")
Weather.model_validate(json.loads(call.function.arguments))
with client.chat.completions.stream(**ask, **forced) as stream:
    assembled = stream.get_final_completion().choices[0].message
assert assembled.tool_calls[0].function.arguments == call.function.arguments
later = [*messages, assembled, {"role": "tool", "tool_call_id": assembled.tool_calls[0].id, "content": "Noted."}]
after = client.chat.completions.create(model=model, messages=later, tools=tools, tool_choice="none", max_tokens=4)
assert after.usage.prompt_tokens > whole.usage.prompt_tokens
print("tool:", call.function.name, ascii(call.function.arguments))

# By default this client asks for base64, which its own types do not allow until it has decoded it.
usual = openai.OpenAI(base_url=url, api_key=key, max_retries=0)
texts = ["hello", "caf\u00e9"]
vectors = [entry.embedding for entry in usual.embeddings.create(model=embedder, input=texts).data]
floats = client.embeddings.create(model=embedder, input=texts, encoding_format="float")
assert vectors == [entry.embedding for entry in floats.data] and vectors[0] != vectors[1]
print("embeddings:", len(vectors), "of", len(vectors[0]))

assert refused(openai.BadRequestError, lambda: client.chat.completions.create(**ask, n=2)).param == "n"
assert refused(openai.NotFoundError, lambda: client.models.retrieve("other")).code == "model_not_found"
refused(openai.AuthenticationError, lambda: client.with_options(api_key="wrong").models.list())
