"""Does the tasks of exercise_test.go with the Python SDKs: a line of JSON in, a line out."""

import json
import sys

from anthropic_client import Messages
from litellm_client import LiteLLM
from openai_client import Chat, Responses

clients = {"openai chat": Chat(), "openai responses": Responses(), "anthropic": Messages(), "litellm": LiteLLM()}

for line in sys.stdin:
    asked = json.loads(line)
    try:
        reply = {"answer": getattr(clients[asked["client"]], asked["task"])(asked["model"], asked["prompt"])}
    except Exception as error:  # noqa: BLE001 - the test judges it
        reply = {"error": f"{getattr(error, 'status_code', None)} {type(error).__name__} {error}"}
    print(json.dumps(reply), flush=True)
