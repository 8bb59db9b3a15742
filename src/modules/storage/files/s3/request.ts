import type { IncomingMessage } from 'node:http';
import { finished, PassThrough, type Readable } from 'node:stream';
import { messageOf, PlatformError } from '../../../../api/errors.js';

/** For a request with its retries. The API promises an answer within 5 s. */
export const ANSWER_MS = 4000;
const SILENCE_MS = 30_000;

const NO_CREDENTIALS = 'CredentialsProviderError';

const unavailable = (reason: string, cause?: unknown): PlatformError =>
  new PlatformError('store_unavailable', `The S3 store is unavailable: ${reason.replace(/\.$/, '')}.`, { cause });

/** Gives a call of the SDK a deadline, which ends with the answer's head, and turns its failure into ours. */
export async function request<T>(
  call: (options: { abortSignal: AbortSignal }) => Promise<T>,
  timeoutMs = ANSWER_MS,
): Promise<T> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), timeoutMs);
  try {
    return await call({ abortSignal: deadline.signal });
  } catch (error) {
    const { name, message, code } = error as NodeJS.ErrnoException;
    if (name === NO_CREDENTIALS)
      throw unavailable('no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY', error);
    if (deadline.signal.aborted) throw unavailable('it did not answer in time', error);
    throw unavailable(`${message.replace(/\s+/g, ' ').replace(/\.$/, '')} (${code ?? name})`, error);
  } finally {
    clearTimeout(timer);
  }
}

const failedWith = (error: unknown, ...names: string[]): boolean =>
  error instanceof PlatformError && names.includes((error.cause as Error).name);

export const ignoring =
  (name: string) =>
  (error: unknown): undefined => {
    if (!failedWith(error, name)) throw error;
  };

/** What waiting will not heal. */
export const isRejection = (error: unknown): boolean =>
  /certificate/i.test(messageOf(error)) ||
  failedWith(error, NO_CREDENTIALS, 'AccessDenied', 'InvalidAccessKeyId', 'SignatureDoesNotMatch') ||
  failedWith(error, 'NoSuchBucket', 'InvalidBucketName', 'PermanentRedirect', 'AuthorizationHeaderMalformed');

/** An answer's content. It fails with `store_unavailable` if the server hangs up or stops sending. */
export function download(body: IncomingMessage): Readable {
  // A failure ahead of the first read is kept for the reader, and must not end the process.
  const content = new PassThrough().on('error', () => undefined).on('close', () => body.destroy());
  finished(body, (cause) => {
    if (cause) content.destroy(unavailable('it hung up during a download', cause));
  });
  if (!body.complete) {
    body.setTimeout(SILENCE_MS, () => {
      // A download that waits for its reader has bytes in its buffer.
      if (body.readableLength > 0) body.setTimeout(SILENCE_MS);
      else content.destroy(unavailable('it stopped sending'));
    });
  }
  return body.pipe(content);
}
