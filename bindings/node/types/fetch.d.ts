import type { InFlightLimiter, Key, Limiter, Reason } from './index.js'

type AnyLimiter = Limiter | InFlightLimiter

/** It gets the request's URL, the second argument of `fetch`, and the first if that is a `Request`. */
type FromRequest<Value> = (
  url: URL,
  init: RequestInit,
  request: Request | undefined,
) => Value | PromiseLike<Value>

/** A limiter, or a function that chooses one for each request. `null` is none, and `undefined` an error. */
type Choice = AnyLimiter | FromRequest<AnyLimiter | null>

interface LimitOptions {
  /** Whose limit it is. By default, and when it gives `null` or `undefined`, the host's. */
  key?: FromRequest<Key | null | undefined> | undefined
  /** The cost, or an estimate of it; 1 by default. */
  cost?: number | FromRequest<number> | undefined
  /** Gives the real cost, from a copy of each successful response that isn't an event stream. */
  settle?:
    ((response: Response) => number | null | undefined | PromiseLike<number | null | undefined>) | undefined
}

export interface Limit extends LimitOptions {
  limiter: Choice
}

/** One limit, or up to 16, of which a request must fit all. The rate limiters are on one store. */
export type Limits = Choice | Limit | readonly (Choice | Limit)[]

/** `key`, `cost` and `settle` are the defaults of each limit. */
export interface Options extends LimitOptions {
  /** What sends the requests. By default, the global `fetch` as it is now. */
  fetch?: typeof fetch | undefined
  /** How many times a request that the provider refuses is sent again; 2 by default. */
  retries?: number | undefined
  /** The longest pause that a provider can bring about; a minute by default. */
  maxPauseMs?: number | undefined
  /** How long a request may wait for room. By default, as long as that takes. */
  timeoutMs?: number | undefined
  /** How much longer one request may take to arrive than another. By default 5% of each period, up to 2 seconds. */
  marginMs?: number | undefined
  /** Within a process, a higher one goes first; 0 by default. */
  priority?: number | undefined
}

/** A request was not sent, because it had no room within `timeoutMs`, or can never have any. */
export class LimitExceededError extends Error {
  readonly code: 'SLUICEGATE_LIMIT_EXCEEDED'
  readonly reason: Reason
  /** The name of the limiter that refused it. */
  readonly limiter: string
  /** Null for an in-flight limit, and when no wait helps. */
  readonly retryAfterMs: number | null
}

/** Makes a `fetch` whose requests wait for room, and that heeds what the provider says of its limits. */
export function rateLimitedFetch(limits: Limits, options?: Options): typeof fetch

// Only what is marked is exported.
export {}
