"""`python -m pywebppl`"""

import sys

from pywebppl.cli import main

if __name__ == "__main__":
    sys.exit(main())
