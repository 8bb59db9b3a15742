import { type CompletedPart, S3 } from '@aws-sdk/client-s3';
import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { messageOf } from '../../../../api/errors.js';
import type { Log } from '../../../platform/logging/log.js';
import { StartupError } from '../../../platform/startup-error.js';
import { blobNotFound, checkBlobId, isBlobId } from '../blob-id.js';
import { type BlobInfo, FileStore } from '../file-store.js';
import { parseBucketUrl } from './bucket-address.js';
import { inParts } from './parts.js';
import { ANSWER_MS, download, ignoring, isRejection, request } from './request.js';

/** All that an upload holds in memory. S3 takes no part below 5 MiB but the last. */
export const PART_BYTES = 8 * 2 ** 20;

/** Few enough for a busy server to list within a request's deadline. */
export const PAGE_OBJECTS = 200;

/** A request that carries content gets more time, as if the link were this slow. */
const SLOWEST_BYTES_PER_MS = 250;
/** Joining the parts of a large object takes some servers a while. */
const COMPLETE_MS = 60_000;

/** An object for each blob, in any store that speaks S3. */
export class S3FileStore extends FileStore {
  private readonly s3: S3;
  private readonly Bucket: string;
  private readonly Prefix: string;
  private readonly lastChanges = new Map<string, Promise<unknown>>();

  constructor(
    private readonly url: string,
    region: string | undefined,
    private readonly log: Log,
  ) {
    super();
    const address = parseBucketUrl(url);
    this.Bucket = address.bucket;
    this.Prefix = `${address.prefix}files/`;
    const regions = [region, address.region, process.env.AWS_REGION, process.env.AWS_DEFAULT_REGION];
    // Its notice about future releases is for us, who choose the release, and would break a JSON log.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
    this.s3 = new S3({
      endpoint: address.endpoint,
      forcePathStyle: address.endpoint !== undefined,
      region: regions.find(Boolean) ?? 'us-east-1',
      // Many other servers refuse Amazon's newer checksums. The signature covers the content's SHA-256 anyway.
      requestChecksumCalculation: 'WHEN_REQUIRED',
      responseChecksumValidation: 'WHEN_REQUIRED',
      // With a limit, slow downloads would make other requests miss their deadlines in a queue.
      requestHandler: { httpAgent: { maxSockets: Infinity }, httpsAgent: { maxSockets: Infinity } },
      expectContinueHeader: false,
    });
  }

  async start(): Promise<void> {
    const { Bucket, Prefix } = this;
    try {
      await request((options) => this.s3.listObjectsV2({ Bucket, Prefix, MaxKeys: 1 }, options));
    } catch (error) {
      if (isRejection(error)) throw new StartupError(`cannot use --s3-url ${this.url}. ${messageOf(error)}`);
      this.log.warn(messageOf(error));
    }
  }

  stop(): Promise<void> {
    this.s3.destroy();
    return Promise.resolve();
  }

  async write(id: string, content: AsyncIterable<Uint8Array>): Promise<void> {
    const object = this.objectOf(id);
    const Parts: CompletedPart[] = [];
    let UploadId: string | undefined;
    try {
      for await (const Body of inParts(content, PART_BYTES)) {
        const timeoutMs = ANSWER_MS + Math.floor(Body.length / SLOWEST_BYTES_PER_MS);
        if (UploadId === undefined && Body.length < PART_BYTES) {
          await request((options) => this.inTurn(id, () => this.s3.putObject({ ...object, Body }, options)), timeoutMs);
          return;
        }
        if (Body.length === 0) break;
        UploadId ??= (await request((options) => this.s3.createMultipartUpload(object, options))).UploadId;
        const part = { ...object, UploadId, PartNumber: Parts.length + 1, Body };
        const { ETag } = await request((options) => this.s3.uploadPart(part, options), timeoutMs);
        Parts.push({ ETag, PartNumber: part.PartNumber });
      }
      const upload = { ...object, UploadId, MultipartUpload: { Parts } };
      await request((options) => this.inTurn(id, () => this.s3.completeMultipartUpload(upload, options)), COMPLETE_MS);
    } catch (error) {
      // If this fails too, `discardPartial` gets it later.
      if (UploadId !== undefined) this.abandon(object.Key, UploadId).catch(() => undefined);
      throw error;
    }
  }

  async read(id: string): Promise<Readable> {
    const object = this.objectOf(id);
    const found = await request((options) => this.s3.getObject(object, options)).catch(ignoring('NoSuchKey'));
    if (!found) throw blobNotFound(id);
    return download(found.Body as IncomingMessage);
  }

  async delete(id: string): Promise<void> {
    const object = this.objectOf(id);
    await request((options) => this.inTurn(id, () => this.s3.deleteObject(object, options))).catch(
      ignoring('NoSuchKey'),
    );
  }

  async *list(): AsyncGenerator<BlobInfo> {
    const { Bucket, Prefix } = this;
    let ContinuationToken: string | undefined;
    do {
      const page = await request((options) =>
        this.s3.listObjectsV2({ Bucket, Prefix, ContinuationToken, MaxKeys: PAGE_OBJECTS }, options),
      );
      for (const { Key = '', LastModified = new Date() } of page.Contents ?? []) {
        const id = Key.slice(Prefix.length);
        if (isBlobId(id)) yield { id, modifiedAt: LastModified };
      }
      ContinuationToken = page.IsTruncated ? page.NextContinuationToken : undefined;
    } while (ContinuationToken !== undefined);
  }

  /** Takes the first thousand; the next sweep takes more. */
  async discardPartial(before: Date): Promise<void> {
    const { Bucket, Prefix } = this;
    const { Uploads = [] } = await request((options) => this.s3.listMultipartUploads({ Bucket, Prefix }, options));
    for (const { Key, UploadId, Initiated } of Uploads) {
      // SeaweedFS does not say when an upload began.
      const began = Initiated ?? (await this.firstPartTime(Key, UploadId));
      if (began && began < before) await this.abandon(Key, UploadId);
    }
  }

  /**
   * Changes to one object take turns. SeaweedFS makes those that meet sleep for 2 s and more, which would pass the
   * deadline. A change waits for its turn within that deadline.
   */
  private inTurn<T>(id: string, change: () => Promise<T>): Promise<T> {
    const turn = (this.lastChanges.get(id) ?? Promise.resolve()).then(change, change).finally(() => {
      if (this.lastChanges.get(id) === turn) this.lastChanges.delete(id);
    });
    this.lastChanges.set(id, turn);
    return turn;
  }

  private async firstPartTime(Key: string | undefined, UploadId: string | undefined): Promise<Date | undefined> {
    const upload = { Bucket: this.Bucket, Key, UploadId, MaxParts: 1 };
    const listed = await request((options) => this.s3.listParts(upload, options)).catch(ignoring('NoSuchUpload'));
    return listed?.Parts?.[0]?.LastModified;
  }

  private async abandon(Key: string | undefined, UploadId: string | undefined): Promise<void> {
    const upload = { Bucket: this.Bucket, Key, UploadId };
    await request((options) => this.s3.abortMultipartUpload(upload, options)).catch(ignoring('NoSuchUpload'));
  }

  private objectOf(id: string): { Bucket: string; Key: string } {
    return { Bucket: this.Bucket, Key: this.Prefix + checkBlobId(id) };
  }
}
