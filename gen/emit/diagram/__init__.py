"""Drawing a graph, in Mermaid and in DOT."""
