// Each line of input is a JSON list of diagrams. It prints a line of what Mermaid's parser sees.
import { createInterface } from "node:readline";
import { JSDOM } from "jsdom";

globalThis.window = new JSDOM("").window; // Mermaid looks for a DOM as it is imported
globalThis.document = window.document;
const mermaid = (await import("mermaid")).default;

async function read(text) {
  await mermaid.parse(text);
  const { nodes, edges } = (await mermaid.mermaidAPI.getDiagramFromText(text)).db.getData();
  return {
    nodes: nodes.map(({ id, label, shape, parentId }) => ({ id, label, shape, parentId })),
    edges: edges.map(({ start, end, label, pattern, style }) => ({ start, end, label, pattern, style })),
  };
}

for await (const line of createInterface({ input: process.stdin })) {
  const seen = [];
  for (const text of JSON.parse(line)) {
    seen.push(await read(text).catch((error) => ({ error: String(error) })));
  }
  console.log(JSON.stringify(seen));
}
