import type { Context, Env, MiddlewareHandler } from 'hono'
import type { Decision, ShadowResult } from './index.js'
import type * as web from './web.js'

declare module 'hono' {
  interface ContextVariableMap {
    /** The decision of the last rate limit that the request met. */
    rateLimit: Decision | undefined
    /** What each shadow limiter that the request has met would have done. */
    rateLimitShadows: readonly ShadowResult[] | undefined
  }
}

type Args<E extends Env> = [c: Context<E>]

export type { Refusal } from './web.js'
export type Limit<E extends Env = any> = web.Limit<Args<E>>
export type Limits<E extends Env = any> = web.Limits<Args<E>>

export interface Options<E extends Env = any> extends web.Options<Args<E>> {
  /** Gives the response to a refused request, or throws. The status and the headers are set on `c` already. */
  onRefused?: ((c: Context<E>, refusal: web.Refusal) => Response | Promise<Response>) | undefined
}

/** Makes a middleware for Hono. */
export function rateLimit<E extends Env = any>(limits: Limits<E>, options?: Options<E>): MiddlewareHandler<E>

/** Says that the attempt has failed, for `count`, whatever the response is. Call it before the response starts. */
export function markFailed(c: Context): void

/** Says that the attempt has succeeded, for `count`, whatever the response is. Call it before the response starts. */
export function markSucceeded(c: Context): void

// Only what is marked is exported.
export {}
