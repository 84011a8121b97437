"""gen beside its peers. `make bench` runs all of it, and rewrites the page of figures."""

import os

# Before any peer is imported, here or in a child process.
os.environ.update(
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    BURR_TELEMETRY_ENABLED="false",
    OTEL_SDK_DISABLED="true",
)
# pip has compiled the peers, so gen's own modules must be cached as well.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
