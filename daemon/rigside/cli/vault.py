"""Commands for the vault judge."""

import click

sim = click.Command("vault")
train = click.Command("vault")
evaluate = click.Command("vault")
