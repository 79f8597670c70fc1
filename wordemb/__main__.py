import sys

from wordemb.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
