// The Vercel AI SDK, with each provider that can reach Firefly.

import { createAnthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, isStepCount, Output, streamText, tool } from "ai";
import { City, SquareInput, showCity, square } from "./application.ts";

// It warns on every call that it knows nothing of the model.
globalThis.AI_SDK_LOG_WARNINGS = false;

const { OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: apiKey } = process.env;

const withTools = {
  tools: { square: tool({ inputSchema: SquareInput, execute: square }) },
  stopWhen: isStepCount(5),
};

// Returns the last step's live text. This SDK reports a failure as a part of the stream.
async function streamed(options) {
  let text = "";
  for await (const part of streamText({ ...options, onError() {} }).fullStream) {
    if (part.type === "error") {
      throw part.error;
    }
    if (part.type === "start-step") {
      text = "";
    }
    if (part.type === "text-delta") {
      text += part.text;
    }
  }
  return text;
}

const clientOf = (provider) => ({
  text: async (model, prompt) => (await generateText({ model: provider(model), prompt })).text,
  stream: (model, prompt) => streamed({ model: provider(model), prompt }),
  tools: async (model, prompt) => (await generateText({ model: provider(model), prompt, ...withTools })).text,
  streamedTools: (model, prompt) => streamed({ model: provider(model), prompt, ...withTools }),
  async structured(model, prompt) {
    const { output } = await generateText({ model: provider(model), prompt, output: Output.object({ schema: City }) });
    return showCity(output);
  },
});

export const aiClients = {
  "ai openai": clientOf(openai),
  "ai openai chat": clientOf(openai.chat),
  "ai openai-compatible": clientOf(createOpenAICompatible({ name: "firefly", baseURL, apiKey })),
  "ai anthropic": clientOf(createAnthropic({ baseURL })),
};
