"""A hook of MkDocs, which writes each command's help into the reference."""

from typer.testing import CliRunner

from glassnet.cli import app


def on_page_markdown(markdown, **_):
    if "<!-- commands -->" not in markdown:
        return markdown
    names = [command.callback.__name__ for command in app.registered_commands]
    helps = {name: CliRunner().invoke(app, [name, "--help"], prog_name="glassnet").output for name in names}
    return markdown.replace("<!-- commands -->", "".join(f"### {k}\n\n```text\n{v}```\n\n" for k, v in helps.items()))
