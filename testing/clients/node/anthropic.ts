import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { zodOutputFormat } from "@anthropic-ai/sdk/helpers/zod";
import { asked, City, liveText, SquareInput, showCity, square } from "./application.ts";

const { beta, messages } = new Anthropic();

const request = (model, prompt) => ({ model, max_tokens: 1024, messages: asked(prompt) });

const textOf = (message) => message.content.map((block) => block.text ?? "").join("");

async function runTools(model, prompt, stream) {
  const tools = [betaZodTool({ name: "square", description: "Squares n.", inputSchema: SquareInput, run: square })];
  return textOf(await beta.messages.toolRunner({ ...request(model, prompt), tools, stream }));
}

export const anthropicClient = {
  text: async (model, prompt) => textOf(await messages.create(request(model, prompt))),
  stream: (model, prompt) => liveText(messages.stream(request(model, prompt)), "text"),
  tools: (model, prompt) => runTools(model, prompt, false),
  streamedTools: (model, prompt) => runTools(model, prompt, true),
  async structured(model, prompt) {
    const output_config = { format: zodOutputFormat(City) };
    return showCity((await messages.parse({ ...request(model, prompt), output_config })).parsed_output);
  },
};
