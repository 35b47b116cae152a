// Runs inside OpenCode, whose own output leaves out subagents, retries, running calls and the list of skills.
// It reports to events.jsonl, and waits for skill-eval's verdict before each request and each tool call.
import { randomUUID } from "node:crypto";
import fs from "node:fs";

const POLL_MS = 10;
const PROGRESS_MS = 200;

const beside = (name) => new URL(name, import.meta.url);
const settings = JSON.parse(fs.readFileSync(beside("plugin.json"), "utf8"));

function report(type, fields) {
  fs.appendFileSync(beside("events.jsonl"), `${JSON.stringify({ type, ...fields })}\n`);
}

// Resolves to the reason for a refusal, which is empty if it may go ahead.
async function ask(type, fields) {
  const verdict = `${randomUUID()}.verdict`;
  report(type, { verdict, ...fields });
  while (!fs.existsSync(beside(verdict))) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  return fs.readFileSync(beside(verdict), "utf8");
}

function reportProgress(id) {
  let reportedAt = 0;
  return new TransformStream({
    transform(chunk, controller) {
      if (Date.now() - reportedAt > PROGRESS_MS) {
        reportedAt = Date.now();
        report("progress", { id });
      }
      controller.enqueue(chunk);
    },
    flush: () => report("answered", { id }),
  });
}

function followRequests() {
  const key = process.env[settings.keyVariable];
  const send = globalThis.fetch;
  globalThis.fetch = async (address, options) => {
    const headers = new Headers(options?.headers);
    if (headers.get("x-api-key") !== settings.keyPlaceholder) return send(address, options);
    headers.set("x-api-key", key);
    const id = randomUUID();
    await ask("request", { id });
    let response;
    try {
      response = await send(address, { ...options, headers });
    } catch (error) {
      report("failure", { id, detail: error.message });
      throw error;
    }
    if (response.ok) return new Response(response.body.pipeThrough(reportProgress(id)), response);
    const wait = Number(response.headers.get("retry-after"));
    report("failure", { id, status: response.status, wait, detail: await response.clone().text() });
    return response;
  };
}

function isFinished(part) {
  if (part.type === "tool") return ["completed", "error"].includes(part.state.status);
  return part.type === "step-finish" || (part.type === "text" && part.time?.end);
}

export const SkillEval = async () => {
  followRequests();
  report("ready");
  let listed = false;
  return {
    "chat.message": async ({ sessionID }) => report("prompt", { sessionID }),

    "experimental.chat.system.transform": async (_, { system }) => {
      if (!listed) report("system", { text: system.join("\n") });
      listed = true;
      if (settings.systemPrompt) system.push(settings.systemPrompt);
    },

    "tool.execute.before": async (call, { args }) => {
      const refusal = await ask("call", { ...call, args });
      if (refusal) throw new Error(refusal);
    },

    "shell.env": async (_, { env }) => {
      for (const [name, value] of Object.entries(settings.commandVariables)) env[name] = value ?? undefined;
    },

    event: async ({ event: { type, properties } }) => {
      if (type === "message.part.updated" && isFinished(properties.part)) {
        // An attachment is a whole image or PDF.
        const { attachments, ...state } = properties.part.state ?? {};
        report(properties.part.type, { ...properties.part, state });
      } else if (type === "session.status" && properties.status.type === "retry") {
        report("retry", { detail: properties.status.message });
      } else if (type === "session.error" && properties.sessionID) {
        report("error", properties);
      }
    },
  };
};
