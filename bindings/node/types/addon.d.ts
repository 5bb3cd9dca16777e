// The exports of crates/sluicegate-node. Private to this package.
// Made from that crate: run `make declarations-node` after changing it.

import type * as api from './index.js'

type Numbers = Float64Array
export type GateHandle = { readonly kind: 'Gate' }
export type HostHandle = { readonly kind: 'Host' }
export type InFlightLimiterHandle = { readonly kind: 'InFlightLimiter' }
export type LimiterHandle = { readonly kind: 'Limiter' }
export type OutboundPolicyHandle = { readonly kind: 'OutboundPolicy' }
export type ResourceHandle = { readonly kind: 'Resource' }
export type StoreHandle = { readonly kind: 'Store' }

/** The peer's address, `X-Forwarded-For`, `Forwarded`, and the framework's client or `*` if it trusts every proxy. */
export type Addresses = [string, string, string, string]

/** A gate's answer. */
export interface Admission {
  /** The slots of its rate limits' decision, if they made one. */
  decision: Array<number> | null
  headers: Array<[string, string]>
  refusal: Refusal | null
  delayMs: number
  /** Whether the request's resource now holds a permit. */
  hasPermit: boolean
  /** What its limits in shadow mode would have done, if it has any. */
  shadows: Array<ShadowResult> | null
  /** For the request's next gate. */
  applied: string
}

/** One of the two. */
export type EitherLimiter = [LimiterHandle | undefined | null, InFlightLimiterHandle | undefined | null]

/** A lease's fields. */
export interface Grant {
  allowed: boolean
  reason: api.Reason
  limit: number
  remaining: number
  degraded: boolean
}

/** A limiter, a key and a cost. */
export type Item = [LimiterHandle, unknown, number]

/** The most bytes in a key. */
export declare const MAX_KEY: number

export interface OptionTables {
  limiter: Array<OptionType>
  inFlightLimiter: Array<OptionType>
  gate: Array<OptionType>
  outbound: Array<OptionType>
}

/** An option's name, and the function of `check.js` that checks its type. */
export interface OptionType {
  name: string
  check: 'boolean' | 'number' | 'string' | 'commaList'
}

/** A value or `undefined` for each option, in the order of its table. */
export type OptionValues = Array<boolean | number | string | undefined | null>

/** One of the two limiters, the key unless it is the client's, the cost, and whether routes count apart. */
export type Part = [
  LimiterHandle | undefined | null,
  InFlightLimiterHandle | undefined | null,
  unknown | undefined | null,
  number,
  boolean,
]

/** An override's kind, and its key, network or prefix. */
export type Pattern = [string, unknown]

/** The media type of a refusal's body. */
export declare const REFUSAL_TYPE: string

export interface Refusal {
  status: number
  reason: api.Reason
  index: number
  body: string
}

/** The addresses, the route's template, the `applied` of the request's last admission, and the limits. */
export type RequestInfo = [Addresses, string, string, Array<Part>]

export interface ShadowResult {
  limiter: string
  reason: api.Reason
}

export declare function admit(
  host: HostHandle,
  gate: GateHandle,
  request: RequestInfo,
  permit: ResourceHandle,
): Admission

export declare function advance(store: StoreHandle, durationMs: number): void

/** If anything is counted, `permit` then holds it. Releasing that is a failure. */
export declare function attempt(host: HostHandle, permit: ResourceHandle, items: Array<Item>): Admission

/** Whether this thread is the one that reports the process's counts. The first to ask is, until it ends. */
export declare function becomeReporter(): boolean

export declare function beginAcquiring(
  wait: ResourceHandle,
  limiter: InFlightLimiterHandle,
  key: unknown,
  timeoutMs: number,
  priority: number,
): void

export declare function beginListing(listing: ResourceHandle, limiter: LimiterHandle, blocked: boolean): void

export declare function beginOutbound(
  call: ResourceHandle,
  policy: OutboundPolicyHandle,
  hostname: string,
  parts: Array<Part>,
): void

export declare function beginWait(
  wait: ResourceHandle,
  items: Array<Item>,
  timeoutMs: number,
  priority: number,
): void

export declare function block(
  host: HostHandle,
  limiter: LimiterHandle,
  key: unknown,
  durationMs: number,
): void

/** JavaScript asks before it converts the items. */
export declare function checkItemCount(count: number): void

/** JavaScript asks about a long string, because reading any part of one can make V8 copy all of it. */
export declare function checkKeyLength(length: number): void

/** Refuses limits that would fail every request. One whose limiter is chosen for each request has neither here. */
export declare function checkLimits(limits: Array<Part>): void

export declare function clientKey(peer: string, forwardedFor: string, trustedProxies: string): string

/** Empties a resource. Unlike `release`, it lets a wait that is over keep its cost. */
export declare function close(resource: ResourceHandle): void

/** Writes the slots of each reply that fits in `rows`. Returns how many, and the values of those that aren't decisions. */
export declare function collect(host: HostHandle, rows: Numbers): [number, Array<unknown>]

export declare function consumeAll(host: HostHandle, items: Array<Item>): api.Decision

/** Makes `decide(limiter, key)`, which takes its other arguments from `slots` and answers there. */
export declare function decider(slots: unknown): (limiter: LimiterHandle, key: unknown) => void

export declare function endAttempt(host: HostHandle, permit: ResourceHandle, hasSucceeded: boolean): void

/** The headers of the decision in `slots`, as names and values. */
export declare function headers(
  limiter: LimiterHandle,
  slots: Numbers,
  style: string,
): Array<[string, string]>

/** Takes the log over from standard error. */
export declare function holdLogLines(): void

export declare function inspect(
  host: HostHandle,
  store: StoreHandle,
  name: string,
  key: unknown,
): api.StoreRecord | null

/** For an `OPTIONS` request, whose headers are lines of `Name: value`. */
export declare function isPreflight(headers: string): boolean

export declare function isRemote(store: StoreHandle): boolean

/** Must come before the first operation on a remote store, and the first pause. `listener` must call `collect` once. */
export declare function listen(host: HostHandle, listener: unknown): void

export declare function machineMetricsJson(): string

export declare function metrics(): string

export declare function newGate(options: OptionValues): GateHandle

export declare function newInFlightLimiter(
  name: string,
  limit: number,
  store: StoreHandle,
  options: OptionValues,
): InFlightLimiterHandle

export declare function newLimiter(
  name: string,
  rules: string,
  store: StoreHandle,
  options: OptionValues,
): LimiterHandle

export declare function newOutboundPolicy(options: OptionValues): OutboundPolicyHandle

export declare function newResource(host: HostHandle): ResourceHandle

/** Gives some more keys, or none at the end. */
export declare function nextKeys(host: HostHandle, listing: ResourceHandle): Array<string | Uint8Array>

/**
 * JavaScript reads `SLUICEGATE_STORE`, because the `process.env` of a worker or of a test runner's sandbox
 * is a copy, which [`Store::open_default`] can't see.
 */
export declare function openDefaultStore(variable: string): StoreHandle

/** The host is shut down when Node ends its thread, even if that is a worker which is terminated. */
export declare function openHost(slots: Numbers): HostHandle

export declare function openStore(url: string): StoreHandle

export declare function optionTables(): OptionTables

export declare function overrides(host: HostHandle, limiter: EitherLimiter): api.Override[]

/** Follows a step that gave a sleep, and ends when another is due. */
export declare function pause(
  host: HostHandle,
  wait: ResourceHandle,
  atMostMs?: number | undefined | null,
): void

export declare function ping(host: HostHandle, store: StoreHandle): void

export declare function processMetricsJson(): string

/** The names of the reasons, by their number in the slots. */
export declare function reasons(): Array<string>

export declare function refund(
  host: HostHandle,
  limiter: LimiterHandle,
  key: unknown,
  cost: number,
  at?: number | undefined | null,
): void

/** Empties a resource: frees its slots, or refunds its wait. */
export declare function release(host: HostHandle, resource: ResourceHandle): void

/** Makes the operation `decide(host, limiter, key)`, which takes its other arguments from `slots`. */
export declare function remoteDecider(
  slots: unknown,
): (host: HostHandle, limiter: LimiterHandle, key: unknown) => api.Decision

/** Gives whether there was one. */
export declare function removeOverride(host: HostHandle, limiter: EitherLimiter, pattern: Pattern): boolean

export declare function renew(host: HostHandle, lease: ResourceHandle): boolean

export declare function reset(host: HostHandle, limiter: LimiterHandle, key: unknown): void

/** Gives whether the request is to be sent again. */
export declare function respond(
  host: HostHandle,
  call: ResourceHandle,
  status: number,
  headers: string,
  canResend: boolean,
): boolean

export declare function rules(limiter: LimiterHandle): api.Rule[]

export declare function setOverride(
  host: HostHandle,
  limiter: EitherLimiter,
  pattern: Pattern,
  limit: string,
  durationMs: number | undefined | null,
  note: string,
): void

export declare function setTime(store: StoreHandle, microseconds: number): void

/** `status` is the response's, or null for a request that was never let in. */
export declare function settle(
  host: HostHandle,
  permit: ResourceHandle,
  status?: number | undefined | null,
): void

export declare function settleCosts(
  host: HostHandle,
  call: ResourceHandle,
  costs: Array<number | undefined | null>,
): void

/** Releases all that the thread holds. `process.exit()` needs this, because it runs no cleanup hook. */
export declare function shutdown(host: HostHandle): void

export declare function stats(store: StoreHandle): api.Stats

/** Gives the milliseconds to sleep, or what was waited for. */
export declare function step(
  host: HostHandle,
  wait: ResourceHandle,
): number | api.Decision | Grant | Admission

export declare function storeUrl(store: StoreHandle): string

/** The lines that no thread has taken yet, or nothing. */
export declare function takeLogLines(): Array<string> | null

export declare function usage(host: HostHandle, limiter: LimiterHandle, key: unknown): api.Usage[]

/** Ends a wait's pause. */
export declare function wake(wait: ResourceHandle): void
