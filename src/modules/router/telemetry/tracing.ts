import type { IncomingMessage } from 'node:http';
import type { ErrorCode } from '../../../api/errors.js';
import type { LookupResult, VersionRef } from '../../../api/protocol/pool.js';
import type { Log } from '../../platform/logging/log.js';

/** The spans of one call. */
export interface CallTrace {
  routed(pattern: string, version: VersionRef): void;
  queued(): void;
  lookingUp(lookup: Promise<LookupResult | undefined>): void;
  /** Gives the `traceparent` for the function. */
  sending(instance: string): string;
  /** How the last sending ended, if not with an answer. */
  sent(failure?: string): void;
  end(status: number, code: ErrorCode | undefined): void;
}

/** This base class traces nothing: `traceparent` then passes through like any other header. */
export class Tracing {
  begin(_request: IncomingMessage, _requestId: string): CallTrace | undefined {
    return undefined;
  }
}

/** OpenTelemetry is loaded only when its standard variables name a collector. */
export async function loadTracing(env: NodeJS.ProcessEnv, log: Log): Promise<Tracing> {
  const setting = (name: string): string | undefined =>
    [env[`OTEL_EXPORTER_OTLP_TRACES_${name}`], env[`OTEL_EXPORTER_OTLP_${name}`]].find(Boolean)?.trim();
  const off = env.OTEL_SDK_DISABLED?.toLowerCase() === 'true' || env.OTEL_TRACES_EXPORTER === 'none';
  if (off || !setting('ENDPOINT')) return new Tracing();

  const protocol = setting('PROTOCOL') ?? 'http/protobuf';
  if (protocol !== 'http/protobuf' && protocol !== 'http/json') {
    log.error(`No traces are sent: the OTLP protocol must be http/protobuf or http/json, not "${protocol}".`);
    return new Tracing();
  }
  return (await import('./otlp-tracing.js')).OtlpTracing.create(protocol, log);
}
