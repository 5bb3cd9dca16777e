// As `esnext.disposable` declares them, so that these types need no particular `lib`.
declare global {
  interface SymbolConstructor {
    readonly dispose: unique symbol
    readonly asyncDispose: unique symbol
  }
}

/**
 * Whom or what a limit counts. Text is stored as UTF-8, and an integer as its decimal text, so `42`,
 * `42n` and `'42'` are one key, in every language. At most 64 KiB.
 */
export type Key = string | number | bigint | Uint8Array

/** Why a decision came out as it did. A later release may add reasons. */
export type Reason = 'ok' | 'limited' | 'blocked' | 'too_large' | 'store_error' | (string & {})

/** How a rule counts. */
export type Algorithm = 'sliding_log' | 'fixed_window' | 'sliding_window' | 'token_bucket' | 'leaky_bucket'

/** What a decision says when the store fails. */
export type OnError = 'local' | 'allow' | 'deny' | 'raise'

/** `RateLimit-Policy` and `RateLimit`, the `X-RateLimit-*` headers, or both sets. */
export type HeaderStyle = 'ietf' | 'legacy' | 'both'

/** One of the limits on a call. The cost is 1 unless given. */
export type Item = readonly [limiter: Limiter, key: Key, cost?: number]

/** Whether a call may go ahead, and what is left of the limit. Always truthy: test `allowed`. */
export interface Decision {
  /** Whether the call may go ahead: the reason is `ok`, or the limiter is in shadow mode. */
  readonly allowed: boolean
  /** Why. In shadow mode, what would have happened. */
  readonly reason: Reason
  /** The name of the limiter that decided. */
  readonly limiter: string
  /** The deciding rule's position in the limiter's `rules`, or among those of the key's override. */
  readonly rule: number
  /** The deciding rule's capacity. */
  readonly limit: number
  /** What the deciding rule has left after the call; 0 when blocked. */
  readonly remaining: number
  /** The least wait after which the same call is allowed: 0 when it was, `null` when no wait helps. */
  readonly retryAfterMs: number | null
  /** The least wait until the deciding rule is unused, or a refusing block ends if later. */
  readonly resetAfterMs: number
  /** How long to hold an allowed call that a bucket has queued. `wait` has already slept it. */
  readonly delayMs: number
  /** What was taken: 0 for a refusal or a peek. */
  readonly cost: number
  /** The store's time in Unix microseconds: what `refund` takes. */
  readonly at: number
  /** Whether the store failed, so that the answer came from the failure policy. */
  readonly degraded: boolean
  /** The deciding item's position in `consumeAll`, `waitAll` or `attemptAll`; 0 for any other call. */
  readonly index: number
  /** The response headers, `ietf` by default, with `Retry-After` on a refusal that a wait helps. */
  headers(style?: HeaderStyle): Record<string, string>
}

/** What a limiter in shadow mode would have done with a request. */
export interface ShadowResult {
  /** The limiter's name. */
  readonly limiter: string
  /** `ok` if it would have let the request through. */
  readonly reason: Reason
}

/**
 * Whether work may go ahead, and the slot that it holds. Always truthy: test `allowed`. The library renews
 * it until it is released or collected, so keep it for as long as the work lasts.
 *
 * A native thread renews it, even while the event loop is blocked. A lease doesn't keep the process alive, but a
 * pending `release()` does. When its process or worker ends, it is released, with up to 2 seconds' wait for a remote
 * store. If a signal that has no listener kills the process, a remote store keeps the slot for the lease time.
 */
export interface Lease {
  /** Whether the work may go ahead: the reason is `ok`, or the limiter is in shadow mode. */
  readonly allowed: boolean
  /** Why; `too_large` is for a limit of 0. In shadow mode, what would have happened. */
  readonly reason: Reason
  /** The name of the limiter that decided. */
  readonly limiter: string
  /** The limiter's limit, or that of the key's override. */
  readonly limit: number
  /** The key's free slots after the call. */
  readonly remaining: number
  /** Whether the store failed, so that the answer came from the failure policy. */
  readonly degraded: boolean
  /**
   * Starts the lease time afresh. False if the lease was refused or released, or has run out. If the store
   * fails, it says whether the last renewal still holds, or under `raise` is a {@link StoreError}.
   */
  renew(): Promise<boolean>
  /** {@link renew}, without a promise. */
  renewSync(): boolean
  /** Frees the slot. Doing so twice, late, or for a refused lease does nothing. It never rejects. */
  release(): Promise<void>
  /** {@link release}, without a promise. */
  releaseSync(): void
  /** {@link release}, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>
  /** {@link releaseSync}, for `using`. */
  [Symbol.dispose](): void
}

/**
 * Work that is counted from its start, and refunded if it succeeds. Always truthy: test `allowed`. Only the first
 * end does anything, and none is an error. An attempt that is collected, or outlives its thread, has failed.
 */
export interface Attempt {
  /** Whether the work may go ahead. If not, nothing is counted. */
  readonly allowed: boolean
  /** Why, and what is left. */
  readonly decision: Decision
  /** Gives the cost back. */
  succeed(): Promise<void>
  /** {@link succeed}, without a promise. */
  succeedSync(): void
  /** Keeps the cost. If that has used up a rule with `block=`, the block starts. */
  fail(): Promise<void>
  /** {@link fail}, without a promise. */
  failSync(): void
  /** {@link fail}, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>
  /** {@link failSync}, for `using`. */
  [Symbol.dispose](): void
}

/**
 * Which keys an override is for: one key, the addresses in a network such as `10.0.0.0/8`, the keys with a prefix, or all.
 * Where several match a key, the first of these kinds wins.
 */
export type OverrideTarget =
  | { key: Key; network?: undefined; prefix?: undefined; all?: undefined }
  | { network: string; key?: undefined; prefix?: undefined; all?: undefined }
  | { prefix: string | Uint8Array; key?: undefined; network?: undefined; all?: undefined }
  | { all: true; key?: undefined; network?: undefined; prefix?: undefined }

export interface OverrideOptions {
  /** How long it lasts, from 1 ms to 366 days. By default, until it is removed. */
  durationMs?: number | undefined
  /** Why it was set, in up to 256 bytes, for whoever lists the overrides. */
  note?: string | undefined
}

/** An override that a store holds. */
export interface Override {
  readonly kind: 'key' | 'network' | 'prefix' | 'all'
  /** The key, the network or the prefix; empty for `all`. Bytes that aren't UTF-8 are replaced. */
  readonly pattern: string
  /** The rule text or, for an in-flight limiter, a number or `unlimited`. */
  readonly limit: string
  /** Empty if it has none. */
  readonly note: string
  /** When it was set, in Unix microseconds. */
  readonly setAt: number
  /** When it ends by itself, in Unix microseconds. */
  readonly expiresAt: number | null
}

/** One of a limiter's rules, with its defaults filled in. */
export interface Rule {
  /** The rule as it was written, with single spaces. */
  readonly text: string
  readonly algorithm: Algorithm
  /** The cost allowed in each period. */
  readonly count: number
  readonly periodMs: number
  /** Its capacity: the count, or `burst + queue` for a bucket. */
  readonly limit: number
  /** A bucket's burst; 0 for other algorithms. */
  readonly burst: number
  /** A bucket's queue; 0 for other algorithms. */
  readonly queue: number
  /** Whether it has `refill=step`. */
  readonly stepped: boolean
  /** The time zone of `align=`. */
  readonly align: string | null
  /** The date and time of `from=` on that zone's clocks, such as `2030-01-31T00:00:00`. */
  readonly anchor: string | null
  /** The length of the block that a refusal starts; 0 for none. */
  readonly blockMs: number
  /** The length that blocks grow to, from `block_max=`; 0 for none. */
  readonly blockMaxMs: number
}

/** How much of one rule a key has used. */
export interface Usage {
  /** The rule's text. */
  readonly rule: string
  /** The rule's capacity. */
  readonly limit: number
  /** What is in use, rounded up. A charge or a reservation can take it past the limit. */
  readonly used: number
  readonly remaining: number
  /** The least wait until nothing is in use. */
  readonly resetAfterMs: number
}

/** What a store holds for one name and key. */
export interface StoreRecord {
  /** When a running block ends, in Unix microseconds. */
  readonly blockedUntil: number | null
  readonly sections: Section[]
  /** The length of the key's last growing block, which the next one doubles; 0 for none. */
  readonly lastBlockMs: number
  /** The override that the key is under. */
  readonly overriddenBy: Override | null
}

/** A record's count for one algorithm and period. */
export interface Section {
  /** The algorithm that last wrote it; `null` for one of a later release. */
  readonly algorithm: Algorithm | null
  /** Whether it is a window with `align=`. */
  readonly aligned: boolean
  /** Whether it is a bucket with `refill=step`. */
  readonly stepped: boolean
  readonly periodMs: number
  /** What is in use, rounded up. */
  readonly used: number
  /** The capacity of the rule that last counted or refused in it, or of the key's override; `null` if unknown. */
  readonly limit: number | null
  /** When nothing is in use, in Unix microseconds. */
  readonly expiresAt: number
}

/** A store's health. The figures about its table are `null` on a remote store, or a failing one. */
export interface Stats {
  /** How many of this process's decisions came from the failure policy. */
  readonly degraded: number
  /** The records in the table, with expired ones that have not been reclaimed yet. */
  readonly records: number | null
  /** The bytes that those records and their index take. */
  readonly bytesUsed: number | null
  /** The table's size in bytes. */
  readonly size: number | null
}

export interface LimiterOptions {
  /** A store or its URL. By default `SLUICEGATE_STORE`, or else `shared://`. */
  store?: Store | string | undefined
  /** Count as usual but allow every call, without delay. `reason` tells what would have happened. */
  shadow?: boolean | undefined
  /** This limiter's failure policy, in place of the store's. */
  onError?: OnError | undefined
}

export interface WaitSyncOptions {
  /** The longest to wait. By default, and for `Infinity`, 366 days. */
  timeoutMs?: number | undefined
  /** Within a process, a higher one goes first. By default 0. */
  priority?: number | undefined
}

export interface WaitOptions extends WaitSyncOptions {
  /** Aborting leaves nothing counted, and rejects with the signal's `reason`. */
  signal?: AbortSignal | undefined
}

export interface InFlightLimiterOptions extends LimiterOptions {
  /** How long a dead or paused process keeps its slot, from 1 ms to 366 days. By default 30 seconds. */
  leaseMs?: number | undefined
  /** How long the library goes on renewing a lease. By default, and for `Infinity`, until it is released. */
  maxHoldMs?: number | undefined
}

export interface AcquireSyncOptions {
  /** The longest to wait for a slot. By default 0; `Infinity` is 366 days. */
  timeoutMs?: number | undefined
  /** Within a process, a higher one goes first. By default 0. */
  priority?: number | undefined
}

export interface AcquireOptions extends AcquireSyncOptions {
  /** Aborting gives back a slot that was on its way, and then rejects with the signal's `reason`. */
  signal?: AbortSignal | undefined
}

export interface KeysOptions {
  /** List only the keys that are blocked. */
  blocked?: boolean | undefined
}

/** Where limiters keep their counts. */
export class Store {
  /**
   * Opens a URL such as `memory://`, `shared://`, `redis://HOST` or `memcached://HOST`; by default
   * `SLUICEGATE_STORE`, or else `shared://`. The same URL gives the same store again, except a `memory://`
   * with no name. Nothing connects before the first call, and there is nothing to close.
   */
  constructor(url?: string)
  /** The URL, with a shared file's path and without the options, user or password. */
  get url(): string

  /** Rejects with a {@link StoreError} unless the store answers. */
  ping(): Promise<void>
  /** Throws a {@link StoreError} unless the store answers. */
  pingSync(): void
  /** How the store is doing. This never waits for the network. */
  stats(): Promise<Stats>
  /** {@link stats}, without a promise. */
  statsSync(): Stats
  /** What the store holds for a limiter's name and a key, if anything. Needs no rules. */
  inspect(name: string, key: Key): Promise<StoreRecord | null>
  /** {@link inspect}, without a promise. */
  inspectSync(name: string, key: Key): StoreRecord | null

  /** Moves a `clock=manual` store's time forward. */
  advance(durationMs: number): void
  /** Sets a `clock=manual` store's time, in Unix microseconds. */
  setTime(microseconds: number): void
}

/**
 * Applies rules to keys. Limiters of one name on one store count together, in any language.
 *
 * On a remote store a `Sync` method blocks its thread until the server answers, and a promise never does. A pending
 * call keeps the process alive, but an idle connection does not. A call that is pending at `process.exit()`, or when its
 * worker is terminated, may still be counted.
 */
export class Limiter {
  /**
   * @param name 1 to 128 printable ASCII characters.
   * @param rules Rule text such as `100/minute` or `10/s burst=50; 1000/day`.
   */
  constructor(name: string, rules: string, options?: LimiterOptions)
  get name(): string
  /** The rules, in order; none for `unlimited`. */
  get rules(): readonly Rule[]
  get store(): Store
  get shadow(): boolean

  /** Takes `cost`, 1 by default, from every rule if it fits them all, else from none. */
  consume(key: Key, cost?: number): Promise<Decision>
  /** {@link consume}, without a promise. */
  consumeSync(key: Key, cost?: number): Decision
  /** Says whether {@link consume} would be allowed, and changes nothing. */
  peek(key: Key, cost?: number): Promise<Decision>
  /** {@link peek}, without a promise. */
  peekSync(key: Key, cost?: number): Decision
  /**
   * Like {@link consume}, but a bucket admits the call if its `delayMs` is at most `maxWaitMs`, however
   * long the line. By default there is no bound. Never starts a block.
   */
  reserve(key: Key, cost?: number, maxWaitMs?: number): Promise<Decision>
  /** {@link reserve}, without a promise. */
  reserveSync(key: Key, cost?: number, maxWaitMs?: number): Decision
  /**
   * Resolves when the call may go ahead, or with a refusal as soon as it is clear that `timeoutMs` is
   * not enough. Under a manual clock it moves the clock instead of sleeping.
   */
  wait(key: Key, cost?: number, options?: WaitOptions): Promise<Decision>
  /** {@link wait}, blocking the thread and its event loop. */
  waitSync(key: Key, cost?: number, options?: WaitSyncOptions): Decision
  /** Begins an {@link Attempt} of cost 1, for work that should count only if it fails, such as a login. */
  attempt(key: Key): Promise<Attempt>
  /** {@link attempt}, without a promise. */
  attemptSync(key: Key): Attempt
  /** Takes `cost` whether or not it fits, for work that is already done. */
  charge(key: Key, cost?: number): Promise<Decision>
  /** {@link charge}, without a promise. */
  chargeSync(key: Key, cost?: number): Decision
  /** Gives back cost that was taken at a decision's `at`, if it still counts; without `at`, the newest. */
  refund(key: Key, cost?: number, at?: number): Promise<void>
  /** {@link refund}, without a promise. */
  refundSync(key: Key, cost?: number, at?: number): void
  /** Refuses the key for `durationMs` from now. 0 lifts a block. */
  block(key: Key, durationMs: number): Promise<void>
  /** {@link block}, without a promise. */
  blockSync(key: Key, durationMs: number): void
  /** Forgets the key's usage and its block. */
  reset(key: Key): Promise<void>
  /** {@link reset}, without a promise. */
  resetSync(key: Key): void
  /** How much the key has used of each rule that it is under: its override's, if it has one. */
  usage(key: Key): Promise<Usage[]>
  /** {@link usage}, without a promise. */
  usageSync(key: Key): Usage[]
  /** The live keys of this limiter's name, in no order: strings, or bytes for those that aren't UTF-8. */
  keys(options?: KeysOptions): AsyncIterableIterator<string | Uint8Array>
  /** {@link keys}, without promises. */
  keysSync(options?: KeysOptions): IterableIterator<string | Uint8Array>

  /**
   * Gives some keys another limit, in place of any override of the same target. It holds for every limiter of this kind
   * and name on the store: in this process at once, and in others within a second.
   *
   * @param limit Rule text, which replaces all of the limiter's rules. `unlimited` allows the keys, and `0/minute` denies them.
   */
  setOverride(target: OverrideTarget, limit: string, options?: OverrideOptions): Promise<void>
  /** {@link setOverride}, without a promise. */
  setOverrideSync(target: OverrideTarget, limit: string, options?: OverrideOptions): void
  /** Removes the override of exactly this target, and says whether there was one. */
  removeOverride(target: OverrideTarget): Promise<boolean>
  /** {@link removeOverride}, without a promise. */
  removeOverrideSync(target: OverrideTarget): boolean
  /** The overrides that are in force. */
  overrides(): Promise<Override[]>
  /** {@link overrides}, without a promise. */
  overridesSync(): Override[]
}

/** Caps how much work goes on at once for each key. Those of one name on one store count together. */
export class InFlightLimiter {
  /**
   * @param name 1 to 128 printable ASCII characters.
   * @param limit How many leases a key may have at once: from 0 to 10,000, or to 256 on Memcached.
   */
  constructor(name: string, limit: number, options?: InFlightLimiterOptions)
  get name(): string
  get limit(): number
  get store(): Store

  /**
   * Takes one of the key's slots, waiting in turn up to `timeoutMs` for one.
   * Under a manual clock it moves the clock instead of sleeping.
   */
  acquire(key: Key, options?: AcquireOptions): Promise<Lease>
  /** {@link acquire}, blocking the thread and its event loop. */
  acquireSync(key: Key, options?: AcquireSyncOptions): Lease

  /**
   * Gives some keys another limit, in place of any override of the same target. It holds for every limiter of this kind
   * and name on the store: in this process at once, and in others within a second.
   *
   * @param limit How many leases a key may have at once. `unlimited` is the most that the store takes.
   */
  setOverride(target: OverrideTarget, limit: number | 'unlimited', options?: OverrideOptions): Promise<void>
  /** {@link setOverride}, without a promise. */
  setOverrideSync(target: OverrideTarget, limit: number | 'unlimited', options?: OverrideOptions): void
  /** Removes the override of exactly this target, and says whether there was one. */
  removeOverride(target: OverrideTarget): Promise<boolean>
  /** {@link removeOverride}, without a promise. */
  removeOverrideSync(target: OverrideTarget): boolean
  /** The overrides that are in force. */
  overrides(): Promise<Override[]>
  /** {@link overrides}, without a promise. */
  overridesSync(): Override[]
}

/**
 * Consumes from 1 to 16 different records of one store: from all of them, or from none. The decision
 * is the deciding item's, with its `index` and the longest wait and delay of all.
 */
export function consumeAll(items: readonly Item[]): Promise<Decision>
/** {@link consumeAll}, without a promise. */
export function consumeAllSync(items: readonly Item[]): Decision
/** {@link Limiter.wait} over the items of {@link consumeAll}. */
export function waitAll(items: readonly Item[], options?: WaitOptions): Promise<Decision>
/** {@link waitAll}, blocking the thread and its event loop. */
export function waitAllSync(items: readonly Item[], options?: WaitSyncOptions): Decision
/** Begins one {@link Attempt} on the items of {@link consumeAll}: on all of them, or on none. */
export function attemptAll(items: readonly Item[]): Promise<Attempt>
/** {@link attemptAll}, without a promise. */
export function attemptAllSync(items: readonly Item[]): Attempt

/**
 * The key of the nearest address that isn't a trusted proxy's: `203.0.113.7` or `2001:db8:0:100::/56`.
 *
 * @param peer The socket's `remoteAddress`. A closed socket has none, which is a {@link ConfigError}.
 * @param forwardedFor The `X-Forwarded-For` header, or headers.
 * @param trustedProxies Addresses and networks such as `10.0.0.0/8`, or the number of proxies. By default none is trusted.
 */
export function clientKey(
  peer: string | undefined,
  forwardedFor?: string | readonly string[] | null,
  trustedProxies?: string | number | readonly (string | number)[],
): string

/**
 * The metrics of all of this user's processes on this machine, in Prometheus's text format. Every process gives the same
 * counts, so scrape only one on each machine. This never waits for the network.
 */
export function metrics(): string

/** A rule, a URL or an argument is wrong. Nothing was counted. */
export class ConfigError extends Error {
  readonly code: 'SLUICEGATE_CONFIG'
}

/** The store failed. */
export class StoreError extends Error {
  readonly code: 'SLUICEGATE_STORE'
}
