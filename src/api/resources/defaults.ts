// Kept apart from the resource classes so that programs without Nest can load them.

export const RUNTIMES = ['node', 'python', 'shell'] as const;
export type RuntimeName = (typeof RUNTIMES)[number];

export const SIGNATURES = ['fission', 'fetch', 'http', 'lambda'] as const;
export type Signature = (typeof SIGNATURES)[number];

export const FUNCTION_DEFAULTS = {
  timeoutSeconds: 60,
  idleSeconds: 120,
  requestsPerInstance: 100,
  minInstances: 0,
  maxInstances: 20,
  maxQueued: 1000,
  maxBodyBytes: 10 * 1024 * 1024,
};

export const POOL_DEFAULTS = { min: 3, max: 20, idleSeconds: 3600 };

const STOCK_IMAGE =
  /^(?:(?:ghcr\.io|docker\.io|index\.docker\.io)\/)?fission\/(node|python|binary)-env(?:-[\w.]+)?(?:[:@].*)?$/;

/** The runtime that one of Fission's stock image names stands for. */
export function stockRuntime(image: string | undefined): RuntimeName | undefined {
  const name = STOCK_IMAGE.exec(image ?? '')?.[1];
  return name === 'binary' ? 'shell' : (name as RuntimeName | undefined);
}
