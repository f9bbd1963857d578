import sys

from engine_host.cli.main import main

sys.exit(main())
