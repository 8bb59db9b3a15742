// The platform tells every builder these things, be it a built-in one or a custom one.

/** A builder reads these variables, besides SRC_PKG, SRC_FILE and DEPLOY_PKG. */
export const BUILD_ENV = {
  /** These three hold the function's `workspace`, `buildCommand` and `entrypoint`, if it has them. */
  workspace: 'BUILD_WORKSPACE',
  command: 'BUILD_COMMAND',
  entrypoint: 'BUILD_ENTRYPOINT',
  /** When `1`, the function has a `command`, and so needs no entry. */
  hasCommand: 'BUILD_HAS_COMMAND',
  /** The function's next build finds this folder as it was left, or else empty. No two builds share it at once. */
  cache: 'CACHE_DIR',
} as const;
