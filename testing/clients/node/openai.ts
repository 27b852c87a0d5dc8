import OpenAI from "openai";
import { zodFunction, zodResponseFormat, zodResponsesFunction, zodTextFormat } from "openai/helpers/zod";
import { asked, City, liveText, SquareInput, showCity, square } from "./application.ts";

const { chat, responses } = new OpenAI();

function runTools(model, prompt, stream) {
  const tools = [zodFunction({ name: "square", parameters: SquareInput, function: square })];
  return chat.completions.runTools({ model, messages: asked(prompt), tools, stream }).finalContent();
}

export const chatClient = {
  async text(model, prompt) {
    const completion = await chat.completions.create({ model, messages: asked(prompt) });
    return completion.choices[0].message.content;
  },
  stream: (model, prompt) => liveText(chat.completions.stream({ model, messages: asked(prompt) }), "content"),
  tools: (model, prompt) => runTools(model, prompt, false),
  streamedTools: (model, prompt) => runTools(model, prompt, true),
  async structured(model, prompt) {
    const response_format = zodResponseFormat(City, "city");
    const completion = await chat.completions.parse({ model, messages: asked(prompt), response_format });
    return showCity(completion.choices[0].message.parsed);
  },
};

// Sends each response's output back as input, so that nothing need be stored.
async function respondWithTools(model, prompt, respond) {
  const tools = [zodResponsesFunction({ name: "square", parameters: SquareInput })];
  const input = asked(prompt);
  for (;;) {
    const response = await respond({ model, input, tools, store: false });
    const calls = response.output.filter((item) => item.type === "function_call");
    if (calls.length === 0) {
      return response.output_text;
    }
    input.push(...response.output);
    for (const { call_id, parsed_arguments } of calls) {
      input.push({ type: "function_call_output", call_id, output: square(parsed_arguments) });
    }
  }
}

export const responsesClient = {
  text: async (model, input) => (await responses.create({ model, input })).output_text,
  stream: (model, input) =>
    liveText(responses.stream({ model, input }), "response.output_text.delta", (event) => event.delta),
  tools: (model, prompt) => respondWithTools(model, prompt, (params) => responses.parse(params)),
  streamedTools: (model, prompt) =>
    respondWithTools(model, prompt, (params) => responses.stream(params).finalResponse()),
  async structured(model, input) {
    const response = await responses.parse({ model, input, text: { format: zodTextFormat(City, "city") } });
    return showCity(response.output_parsed);
  },
};
