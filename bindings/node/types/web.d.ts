// What the adapters' types share. `Args` is what a framework gives the user's functions.

import type { Decision, HeaderStyle, InFlightLimiter, Key, Limiter, Reason, ShadowResult } from './index.js'

type FromRequest<Args extends unknown[], Value> = (...args: Args) => Value | PromiseLike<Value>

export type AnyLimiter = Limiter | InFlightLimiter

/** A limiter, or a function that chooses one for each request. `null` is none, and `undefined` an error. */
type Choice<Args extends unknown[]> = AnyLimiter | FromRequest<Args, AnyLimiter | null>

interface LimitOptions<Args extends unknown[]> {
  /** Whom to count. By default, and when it gives `null` or `undefined`, the client's address. */
  key?: FromRequest<Args, Key | null | undefined> | undefined
  /** 1 by default. An in-flight limit has no use for it. */
  cost?: number | FromRequest<Args, number> | undefined
  /** Count each route's template apart. */
  perRoute?: boolean | undefined
}

export interface Limit<Args extends unknown[]> extends LimitOptions<Args> {
  limiter: Choice<Args>
}

/** One limit, or up to 16, of which a request must fit all. The rate limiters are on one store. */
export type Limits<Args extends unknown[]> =
  Choice<Args> | Limit<Args> | readonly (Choice<Args> | Limit<Args>)[]

/** `key`, `cost` and `perRoute` are the defaults of each limit. */
export interface Options<
  Args extends unknown[],
  CountArgs extends unknown[] = Args,
> extends LimitOptions<Args> {
  /** The template for `perRoute`, in place of the framework's. Never give the request's own path. */
  route?: FromRequest<Args, string | null | undefined> | undefined
  /** Lets a request by, uncounted, when it gives something truthy. */
  skip?: FromRequest<Args, unknown> | undefined
  /**
   * Which responses count: `all` by default. A status of 400 or more, other than 429, has `failed`. A function is asked once
   * the status and headers are set. If it throws, the request counts, and a warning says why.
   *
   * On a remote store, Express, Fastify and NestJS send the response without waiting for its refund, or for the `block=`
   * that it starts. So a client at its limit that asks again at once may be refused.
   */
  count?: 'all' | 'failed' | 'successful' | FromRequest<CountArgs, unknown> | undefined
  /** The addresses and networks whose `X-Forwarded-For` is believed, or the number of proxies. By default, the framework's setting holds. */
  trustedProxies?: string | number | readonly (string | number)[] | undefined
  /** `ietf` by default. `none` leaves only `Retry-After`. */
  headers?: HeaderStyle | 'none' | undefined
  /** The `detail` of a refusal. */
  message?: string | undefined
}

/** Why a request is not served, and what would be sent. */
export interface Refusal {
  /** 429, or 503 if the store failed. */
  readonly status: number
  readonly reason: Reason
  /** The name of the limiter that refused it. */
  readonly limiter: string
  /** The position of the limit that refused it. */
  readonly index: number
  /** JSON text, of the type `application/problem+json`. */
  readonly body: string
  /** There is none if an in-flight limit refused it. */
  readonly decision: Decision | undefined
  /** What each shadow limiter that the request has met would have done. */
  readonly shadows: readonly ShadowResult[]
}
