// Does the tasks of exercise_test.go with the npm SDKs: a line of JSON in, a line out.

import { createInterface } from "node:readline";
import { aiClients } from "./ai.ts";
import { anthropicClient } from "./anthropic.ts";
import { chatClient, responsesClient } from "./openai.ts";

const clients = {
  "openai chat": chatClient,
  "openai responses": responsesClient,
  anthropic: anthropicClient,
  ...aiClients,
};

for await (const line of createInterface({ input: process.stdin })) {
  const { client, task, model, prompt } = JSON.parse(line);
  const reply = await clients[client][task](model, prompt).then(
    (answer) => ({ answer }),
    (error) => ({ error: `${error.status ?? error.statusCode} ${error.message}` }),
  );
  process.stdout.write(`${JSON.stringify(reply)}\n`);
}
