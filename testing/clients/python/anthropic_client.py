from anthropic import Anthropic, beta_tool

from application import City, asked, square


def text_of(message):
    return "".join(block.text for block in message.content if block.type == "text")


class Messages:
    def __init__(self):
        self.api = Anthropic()

    def text(self, model, prompt):
        return text_of(self.api.messages.create(model=model, max_tokens=1024, messages=asked(prompt)))

    def stream(self, model, prompt):
        with self.api.messages.stream(model=model, max_tokens=1024, messages=asked(prompt)) as stream:
            return "".join(stream.text_stream)

    def tools(self, model, prompt):
        runner = self.api.beta.messages.tool_runner(
            model=model, max_tokens=1024, messages=asked(prompt), tools=[beta_tool(square)]
        )
        return text_of(runner.until_done())

    def nested(self, model, prompt):
        message = self.api.messages.parse(model=model, max_tokens=1024, messages=asked(prompt), output_format=City)
        return message.parsed_output.show()
