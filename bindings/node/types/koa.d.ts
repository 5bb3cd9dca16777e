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

/**
 * Makes a middleware for Koa. With `perRoute` it goes in `router.use()` or on a route. If several routes match, the
 * template is that of the first with no wildcard.
 *
 * Version 15 of `@koa/router` matches a prefix in any letter case for routes, but only as written for `router.use()`. The
 * adapter wraps the router's matching so that this middleware, given directly to `router.use()`, covers `/V1/users` too.
 * The router still skips other middleware there, such as authentication.
 */
export function rateLimit(limits: Limits, options?: Options): Middleware

/** Says that the attempt has failed, for `count`, whatever the response is. Call it before the response starts. */
export function markFailed(ctx: Pick<Context, 'req'>): void

/** Says that the attempt has succeeded, for `count`, whatever the response is. Call it before the response starts. */
export function markSucceeded(ctx: Pick<Context, 'req'>): void

// Only what is marked is exported.
export {}
