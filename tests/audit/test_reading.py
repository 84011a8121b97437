"""The nodes and edges that are recovered from each way of writing a graph."""


def test_a_tool_loop_is_read_without_running_it(read):
    (graph,) = read("""
        raise SystemExit
        def model(state): return {"messages": [llm.invoke(state["messages"])]}
        builder = StateGraph(MessagesState)
        builder.add_node(model).add_node(ToolNode([])).set_entry_point("model")
        builder.add_conditional_edges("model", tools_condition)
        builder.add_edge("tools", "model")
    """)
    assert graph.complete
    assert graph.pairs == [
        ("__start__", "model"),
        ("model", "__end__"),
        ("model", "tools"),
        ("tools", "model"),
    ]
