import sys

from ilref.cli import main

sys.exit(main())
