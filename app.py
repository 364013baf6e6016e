"""`python app.py` serves the dashboard, with the options of `conatlas serve`."""

import sys

from conatlas.cli.main import main

if __name__ == "__main__":
    main(["serve", *sys.argv[1:]])
