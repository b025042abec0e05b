"""All that the product offers its users, in the lines of a release's `surface.txt`."""

import inspect

import typer

import ripplewire
import ripplewire_producers
from ripplewire.cli.main import app as command_line
from ripplewire.settings import Settings


def offered(openapi):
    return {
        *_commands(typer.main.get_command(command_line), "command"),
        *_python(ripplewire),
        *_python(ripplewire_producers),
        *_routes(openapi),
        *(f"setting {name}" for name in Settings.model_fields),
    }


def _commands(command, line):
    yield line
    for parameter in command.params:
        for flag in parameter.opts + parameter.secondary_opts:
            if flag.startswith("-"):
                yield f"{line} {flag}"
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from _commands(subcommand, f"{line} {name}")


def _python(package):
    for name in package.__all__:
        line = f"python {package.__name__}.{name}"
        yield line
        for method_name, method in inspect.getmembers(getattr(package, name), inspect.isfunction):
            if method_name == "__init__" or not method_name.startswith("_"):
                for parameter in inspect.signature(method).parameters:
                    yield f"{line}.{method_name}({parameter})"


def _routes(openapi):
    models = openapi["components"]["schemas"]
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            line = f"route {method.upper()} {path}"
            yield line
            for parameter in operation.get("parameters", []):
                yield f"{line} ?{parameter['name']}"
            yield from _fields(_json_schema(operation.get("requestBody", {})), f"{line} takes", models)
            for status, reply in operation["responses"].items():
                if status.startswith("2"):
                    yield from _fields(_json_schema(reply), f"{line} gives", models)


def _json_schema(body):
    return body.get("content", {}).get("application/json", {}).get("schema", {})


def _fields(schema, line, models, enclosing=()):
    """A line for each field, at any depth. `enclosing` stops at a model that holds itself."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        if name not in enclosing:
            yield from _fields(models[name], line, models, (*enclosing, name))
    for name, field in schema.get("properties", {}).items():
        yield f"{line} {name}"
        yield from _fields(field, f"{line} {name}", models, enclosing)
    for alternative in schema.get("anyOf", []) + schema.get("oneOf", []):
        yield from _fields(alternative, line, models, enclosing)
    if "items" in schema:
        yield from _fields(schema["items"], line, models, enclosing)
