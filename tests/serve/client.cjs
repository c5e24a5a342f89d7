// The protocol's reference client. Each line in is one run, and each line out is what came of it.
const { HttpAgent } = require("@ag-ui/client");
const [url, token] = process.argv.slice(2);
const agent = new HttpAgent({ url, threadId: "thread-1", headers: { authorization: `Bearer ${token}` } });

(async () => {
  for await (const line of require("readline").createInterface({ input: process.stdin })) {
    const { add, ...parameters } = JSON.parse(line);
    const events = [];
    let fault = null;
    add.forEach((message) => agent.addMessage({ id: crypto.randomUUID(), ...message }));
    await agent
      .runAgent(parameters, { onEvent: ({ event }) => void events.push(event) })
      .catch((error) => (fault = String(error)));
    console.log(JSON.stringify({ events, fault, messages: agent.messages }));
  }
})();
