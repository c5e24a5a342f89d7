// CopilotKit's core, with one tool in the browser. Each line in is what the user does next.
const kit = require("@copilotkit/core");
const kitRequire = require("module").createRequire(require.resolve("@copilotkit/core"));
const { HttpAgent } = kitRequire("@ag-ui/client");
const parameters = kitRequire("zod").object({});
const [url, token] = process.argv.slice(2);
const agent = new HttpAgent({ url, threadId: "thread-1", headers: { authorization: `Bearer ${token}` } });
const tools = [
  { name: "pick", description: "Let the user pick a colour.", parameters, handler: async () => "teal" },
  { name: "paint", description: "Paint the page.", parameters, handler: async () => "painted", followUp: false },
];
const core = new kit.CopilotKitCore({ agents__unsafe_dev_only: { default: agent }, tools });
let events, fault, contextId;
agent.subscribe({ onEvent: ({ event }) => void events.push(event) });
core.subscribe({ onError: ({ error }) => void (fault = String(error)) });

(async () => {
  for await (const line of require("readline").createInterface({ input: process.stdin })) {
    const { add, page, decision } = JSON.parse(line);
    [events, fault] = [[], null];
    add.forEach((message) => agent.addMessage({ id: crypto.randomUUID(), ...message }));
    if (page) {
      core.removeContext(contextId);
      contextId = core.addContext({ description: "Page", value: page });
    }
    const { resume, toolResults = [] } = decision ? kit.ɵgetAgentInterruptState(agent).resolve(decision, undefined, agent.messages) : {};
    toolResults.forEach((result) => agent.addMessage({ id: crypto.randomUUID(), role: "tool", ...result }));
    await core.runAgent({ agent, resume });
    console.log(JSON.stringify({ events, fault, messages: agent.messages }));
  }
})();
