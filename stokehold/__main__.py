"""`python -m stokehold`."""

from stokehold.cli import main

if __name__ == "__main__":
    main()
