import json

from openai import OpenAI

from application import SQUARE, City, asked, square


class Chat:
    def __init__(self):
        self.api = OpenAI().chat.completions

    def create(self, **params):
        return self.api.create(**params)

    def text(self, model, prompt):
        return self.create(model=model, messages=asked(prompt)).choices[0].message.content

    def stream(self, model, prompt):
        chunks = self.create(model=model, messages=asked(prompt), stream=True)
        return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)

    def tools(self, model, prompt):
        messages, tools = asked(prompt), [{"type": "function", "function": {"name": "square", "parameters": SQUARE}}]
        while (message := self.create(model=model, messages=messages, tools=tools).choices[0].message).tool_calls:
            messages.append(message)
            for call in message.tool_calls:
                result = square(**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        return message.content

    def nested(self, model, prompt):
        completion = self.api.parse(model=model, messages=asked(prompt), response_format=City)
        return completion.choices[0].message.parsed.show()


class Responses:
    def __init__(self):
        self.api = OpenAI().responses

    def text(self, model, prompt):
        return self.api.create(model=model, input=prompt).output_text

    def stream(self, model, prompt):
        with self.api.stream(model=model, input=prompt) as events:
            return "".join(event.delta for event in events if event.type == "response.output_text.delta")

    def tools(self, model, prompt):
        items, tools = asked(prompt), [{"type": "function", "name": "square", "parameters": SQUARE}]
        while True:
            response = self.api.create(model=model, input=items, tools=tools)
            calls = [item for item in response.output if item.type == "function_call"]
            if not calls:
                return response.output_text
            items += response.output
            for call in calls:
                result = square(**json.loads(call.arguments))
                items.append({"type": "function_call_output", "call_id": call.call_id, "output": result})

    def nested(self, model, prompt):
        return self.api.parse(model=model, input=prompt, text_format=City).output_parsed.show()
