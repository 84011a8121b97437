"""`gen schema`: print the JSON Schema of a spec."""

import json

import click

from gen.cli.common import say
from gen.spec.schema import json_schema


@click.command("schema")
def command() -> None:
    """Print a JSON Schema of a spec, for completion in an editor."""
    say(json.dumps(json_schema(), indent=2))
