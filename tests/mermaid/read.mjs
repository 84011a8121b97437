// Reads a JSON list of diagrams on standard input, and prints what Mermaid's parser sees.
import { readFileSync } from "node:fs";
import { JSDOM } from "jsdom";

globalThis.window = new JSDOM("").window; // Mermaid looks for a DOM as it is imported
globalThis.document = window.document;
const mermaid = (await import("mermaid")).default;

const seen = [];
for (const text of JSON.parse(readFileSync(0, "utf8"))) {
  await mermaid.parse(text);
  const { nodes, edges } = (await mermaid.mermaidAPI.getDiagramFromText(text)).db.getData();
  seen.push({
    nodes: nodes.map(({ id, label, shape, parentId }) => ({ id, label, shape, parentId })),
    edges: edges.map(({ start, end, label, pattern, style }) => ({ start, end, label, pattern, style })),
  });
}
console.log(JSON.stringify(seen));
