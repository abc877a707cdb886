"""`python -m pchlogic` is `pch`."""

from pchlogic.views.cli import main

if __name__ == "__main__":
    main()
