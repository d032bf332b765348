import sys

from fairspec.cli import main

sys.exit(main())
