export function runBuilderStep(args: string[]): Promise<void> {
  return Promise.reject(new Error(`The builder step "${args.join(' ')}" is not built yet.`));
}
