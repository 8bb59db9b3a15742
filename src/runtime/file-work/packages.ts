const PACKAGES = /(^|\/)(node_modules|\.packages)(\/|$)/;

/** Whether a path in a function's folder is a folder of installed packages, or lies in one. */
export const isInPackages = (name: string): boolean => PACKAGES.test(name);
