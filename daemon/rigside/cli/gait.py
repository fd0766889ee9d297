"""Commands for the gait judge."""

import click

sim = click.Command("gait")
train = click.Command("gait")
evaluate = click.Command("gait")
