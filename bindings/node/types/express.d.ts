import type { NextFunction, Request, Response } from 'express'
import type { IncomingMessage } from 'node:http'
import type { Decision, ShadowResult } from './index.js'
import type * as web from './web.js'

declare global {
  namespace Express {
    interface Request {
      /** The decision of the last rate limit that the request met. */
      rateLimit?: Decision
      /** What each shadow limiter that the request has met would have done. */
      rateLimitShadows?: readonly ShadowResult[]
    }
  }
}

type Args = [req: Request, res: Response]

export type { Refusal } from './web.js'
export type Limit = web.Limit<Args>
export type Limits = web.Limits<Args>

export interface Options extends web.Options<Args> {
  /** Answers a refused request, or throws. The status and the headers are set already. */
  onRefused?: ((req: Request, res: Response, refusal: web.Refusal) => unknown) | undefined
}

/** Unlike a `RequestHandler`, it leaves the types of a route's parameters to be inferred from its path. */
export type Middleware = (req: IncomingMessage, res: Response, next: NextFunction) => void

/**
 * Makes a middleware for Express 4 or 5. `count` goes by the response that is sent, since Express shows a middleware no
 * later exception.
 *
 * With `perRoute`, put it on each route. The template includes the paths at which routers are mounted, and a router that
 * is mounted twice counts under its first path. Unless you give `route`, a request fails with a `ConfigError` where the
 * template can't be known:
 * - in `app.use()` or `router.use()`, which run before a route is chosen;
 * - in a mounted router on Express 5 whose `router` package is older than 2.3 (run `npm update router`);
 * - in a router that your own function calls, or an application that a router has mounted.
 */
export function rateLimit(limits: Limits, options?: Options): Middleware

/** Says that the attempt has failed, for `count`, whatever the response is. Call it before the response starts. */
export function markFailed(req: IncomingMessage): void

/** Says that the attempt has succeeded, for `count`, whatever the response is. Call it before the response starts. */
export function markSucceeded(req: IncomingMessage): void

// Only what is marked is exported.
export {}
