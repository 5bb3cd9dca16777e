import type { LimiterOptions } from './index.js'

export type SluicegateStoreOptions = Pick<LimiterOptions, 'store' | 'onError'>

/** A key's count, and the end of its window. */
export interface Hits {
  totalHits: number
  resetTime: Date
}

/** A store for express-rate-limit. Make one for each `rateLimit()`. */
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
