// Fission's build command reads $SRC_PKG and makes $DEPLOY_PKG, which does not exist yet. Its scripts end with
// `cp -r $SRC_PKG $DEPLOY_PKG`, which would put the code one level too deep in a folder that exists.

/** Returns a command, or nothing if it names the program that Fission's builder images run anyway. */
export const ownCommand = (command: string): string => command.trim().replace(/^(\/usr\/local\/bin\/|\/)?build$/, '');

/** Returns a function's `buildCommand` that runs such a command, and lays its output over the source. */
export const asBuildCommand = (command: string): string =>
  `export SRC_PKG="$PWD" DEPLOY_PKG="$(mktemp -d)/out" && (${command}) && cp -Rf "$DEPLOY_PKG/." .`;

/** Returns an environment's `builder.command` that runs such a command. */
export const asBuilderCommand = (command: string): string[] => ['sh', '-c', `rmdir "$DEPLOY_PKG" && ${command}`];
