"""A machine that only events move: in order, out of order, and in a retry storm."""

from generated import retrieval


def play(title: str, *events: retrieval.Event) -> retrieval.Run:
    print(title)
    run = retrieval.start()
    for event in events:
        run = retrieval.step(run, event)
        print(f"  {event:<7}{run.rejected or f'-> {run.current}'}")
    print(f"  {run.status}{f': {run.error}' if run.error else ''}")
    return run


def main() -> None:
    play("In order", "ask", "found", "answer")
    play("Out of order", "answer", "ask", "found", "answer", "ask")
    play("A retry storm", "ask", "retry", "retry", "retry", "retry")


if __name__ == "__main__":
    main()
