"""The built-in builder for Python copies $SRC_PKG to $DEPLOY_PKG, and installs the project's packages there."""

import os
import sys
from pathlib import Path


def main() -> None:
    # Two pipes would not keep the lines of the build's log in order.
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    source, output = os.environ.get("SRC_PKG"), os.environ.get("DEPLOY_PKG")
    if not source or not output:
        sys.exit("SRC_PKG and DEPLOY_PKG must name the source and output folders.")

    sys.dont_write_bytecode = True
    from fission_builder.build import build
    from fission_builder.steps import BuildError

    try:
        build(Path(source).resolve(), Path(output).resolve())
    except BuildError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
