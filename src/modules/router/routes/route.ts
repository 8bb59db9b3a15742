import { PlatformError } from '../../../api/errors.js';
import { HEADER } from '../../../api/headers.js';
import type { View } from '../../../api/resources/kinds.js';
import type { FunctionReference } from '../../../api/resources/resource.js';
import { parsePattern, type Pattern } from '../../../api/routing/pattern.js';
import { CorsPolicy } from './cors-policy.js';
import { cutAfter, decodeSegment, hostName, queryStart, type RequestTarget } from './request-target.js';
import { WeightedChoice } from './weighted-choice.js';

/** What routing decides about one call. */
export interface Destination {
  function: FunctionReference;
  /** The path and query that the function sees. */
  url: string;
  /** What was cut from the front of the path. */
  prefix: string;
  /** Names and values for the function's request. */
  headers: string[];
  /** Names and values for the answer, in place of the function's own CORS headers. */
  cors: string[] | undefined;
  /** The route's pattern, for traces. */
  pattern: string;
}

/** An HTTP trigger, prepared for calls. */
export class Route {
  readonly name: string;
  readonly host: string;
  readonly pattern: Pattern;
  readonly methods: string[];
  readonly cors: CorsPolicy | undefined;
  readonly functions: FunctionReference[];
  private readonly backends: WeightedChoice<FunctionReference>;
  private readonly outline: string;
  private readonly parameters: { index: number; header: string; rest: boolean }[];

  constructor(private readonly trigger: View<'httptrigger'>) {
    const backends = trigger.function ? [{ function: trigger.function, weight: 1 }] : (trigger.backends ?? []);
    this.name = trigger.metadata.name;
    this.host = hostName(trigger.host ?? '');
    this.pattern = parsePattern(trigger.urlpattern);
    this.outline = outlineOf(this.pattern);
    this.methods = (trigger.methods ?? []).map((method) => method.toUpperCase());
    this.cors = trigger.cors && new CorsPolicy(trigger.cors, this.methods);
    this.functions = backends.map((backend) => backend.function);
    this.backends = new WeightedChoice(backends.map(({ function: value, weight }) => ({ value, weight })));
    this.parameters = this.pattern.segments.flatMap((segment, index) =>
      segment.type === 'literal'
        ? []
        : [{ index, header: `X-Fission-Params-${segment.name}`, rest: segment.type === 'rest' }],
    );
  }

  /** For a request that this route matches. */
  destination(target: RequestTarget, origin: string | undefined): Destination {
    const reference = this.backends.next();
    if (!reference) throw new PlatformError('function_not_ready', 'This route has no function that takes calls.');
    const destination: Destination = {
      function: reference,
      url: target.url,
      prefix: '',
      headers: [HEADER.route, this.outline],
      cors: this.cors?.headers(origin),
      pattern: this.trigger.urlpattern,
    };
    for (const { index, header, rest } of this.parameters) {
      const value = rest ? remainder(target.url, index) : encodeURIComponent(target.segments[index] ?? '');
      destination.headers.push(header, value);
    }
    if (this.trigger.stripPrefix) {
      const count = this.pattern.segments.length - (this.parameters.at(-1)?.rest ? 1 : 0);
      [destination.prefix, destination.url] = cutAfter(target.url, count);
    }
    return destination;
  }
}

/** A pattern as API Gateway would write it, such as `/items/{id}/{rest+}`. The Buffer mends a lone surrogate. */
function outlineOf({ segments }: Pattern): string {
  const parts = segments.map((segment) =>
    segment.type === 'literal'
      ? encodeURIComponent(Buffer.from(segment.text).toString())
      : `{${segment.name}${segment.type === 'rest' ? '+' : ''}}`,
  );
  return `/${parts.join('/')}`;
}

/** The path after `count` segments, with its slashes as they are and each segment percent-encoded. */
function remainder(url: string, count: number): string {
  const [, rest] = cutAfter(url, count);
  const path = rest.slice(1, queryStart(rest));
  if (!/[^\w/.~-]/.test(path)) return path;
  return path.replace(/[^/]+/g, (segment) => encodeURIComponent(decodeSegment(segment)));
}
