import type { LimiterOptions } from './index.js'

export type SluicegateStoreOptions = Pick<LimiterOptions, 'store' | 'onError'>

/** A key's count, and the end of its window. */
export interface Hits {
  totalHits: number
  resetTime: Date
}

/**
 * A store for express-rate-limit. Make one for each `rateLimit()`. It counts in a fixed window that starts at a key's
 * first hit, and refused requests count too. `windowMs` is a whole number, up to 366 days.
 *
 * If the store fails, `totalHits` is the local count under `onError: 'local'`, and 1 under `'allow'`. Under `'deny'`, and
 * for a blocked key, it is 10^12, so the request is refused. Under `'raise'`, `passOnStoreError` decides.
 *
 * An override on the store's name decides in place of `limit` and `windowMs`, and counts only the requests that it allows.
 * It keeps a key's hits only if it is a `fixed_window` of the same period. A `limit` of 0 still refuses everything. The
 * headers go on showing the middleware's own limit and window. `Retry-After` and the reset time are the override's, and so
 * is what remains, up to one less than `limit`. If `limit` is a function, an overridden key's `totalHits` is 1 until the
 * key is refused.
 */
export class SluicegateStore {
  /** @param name A limiter's name. Stores of one name and `windowMs` count together, in any process. */
  constructor(name: string, options?: SluicegateStoreOptions)
  /** The name and a colon, by which the middleware tells stores apart. */
  get prefix(): string

  /** The middleware calls this once, before any other method. */
  init(options: { windowMs: number; limit?: unknown; skipFailedRequests?: boolean }): void
  /** Counts a hit, whether or not the middleware goes on to refuse it. Under an override, the override decides. */
  increment(key: string): Promise<Hits>
  /** Takes a hit off the current window. */
  decrement(key: string): Promise<void>
  /** `undefined` for a key with no hits. */
  get(key: string): Promise<Hits | undefined>
  resetKey(key: string): Promise<void>
  /** Resets every key of this name. Memcached can't list them, which is a `StoreError`. */
  resetAll(): Promise<void>
}
