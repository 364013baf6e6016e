"""`python -m conatlas` is the `conatlas` command."""

from conatlas.cli.main import main

main()
