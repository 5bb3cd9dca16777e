import type { Context, Middleware } from 'koa'
import type { Decision, ShadowResult } from './index.js'
import type * as web from './web.js'

declare module 'koa' {
  interface DefaultState {
    /** The decision of the last rate limit that the request met. */
    rateLimit?: Decision
    /** What each shadow limiter that the request has met would have done. */
    rateLimitShadows?: readonly ShadowResult[]
  }
}

type Args = [ctx: Context]

export type { Refusal } from './web.js'
export type Limit = web.Limit<Args>
export type Limits = web.Limits<Args>

export interface Options extends web.Options<Args> {
  /** Answers a refused request, or throws. The status and the headers are set already. */
  onRefused?: ((ctx: Context, refusal: web.Refusal) => unknown) | undefined
}

/** Makes a middleware for Koa. With `perRoute` it goes in `router.use()` or on a route. */
export function rateLimit(limits: Limits, options?: Options): Middleware

/** Says that the attempt has failed, for `count`, whatever the response is. Call it before the response starts. */
export function markFailed(ctx: Pick<Context, 'req'>): void

/** Says that the attempt has succeeded, for `count`, whatever the response is. Call it before the response starts. */
export function markSucceeded(ctx: Pick<Context, 'req'>): void

// Only what is marked is exported.
export {}
