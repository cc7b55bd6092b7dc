"""`opspec explain`."""

import click

from opspec.errors import unknown_name


@click.command(short_help="Say what a rule is for.")
@click.argument("name", required=False, metavar="[RULE]")
def explain(name: str | None) -> None:
    """Show a rule's severity, an example, why it matters and how to mend it. With no RULE, list them all."""
    from opspec.rules import RULES

    page = click.HelpFormatter()
    if name is None:
        page.write_dl([(f"{rule.id} ({rule.severity})", rule.example) for _, rule in sorted(RULES.items())], col_max=40)
    elif rule := RULES.get(name):
        page.write(f"{rule.id} ({rule.severity} unless opspec.yaml says otherwise)\n\n")
        page.write_dl([("For example", rule.example), ("Why it matters", rule.why), ("Fix", rule.fix)])
    else:
        raise click.BadParameter(unknown_name("rule", name, RULES), param_hint="RULE")
    click.echo(page.getvalue(), nl=False)
