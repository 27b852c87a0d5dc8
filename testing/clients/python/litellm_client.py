import litellm

from application import City, asked
from openai_client import Chat

litellm.suppress_debug_info = True


class LiteLLM(Chat):
    """Has the shapes of Chat Completions, and chooses an API by the model's name."""

    def create(self, **params):
        return litellm.completion(**params)

    def nested(self, model, prompt):
        completion = self.create(model=model, messages=asked(prompt), response_format=City)
        return City.model_validate_json(completion.choices[0].message.content).show()
