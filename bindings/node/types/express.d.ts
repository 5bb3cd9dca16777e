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

/** Makes a middleware for Express 4 or 5. With `perRoute` it goes on a route, not in `use()`. */
export function rateLimit(limits: Limits, options?: Options): Middleware

/** Says that the attempt has failed, for `count`, whatever the response is. Call it before the response starts. */
export function markFailed(req: IncomingMessage): void

/** Says that the attempt has succeeded, for `count`, whatever the response is. Call it before the response starts. */
export function markSucceeded(req: IncomingMessage): void

// Only what is marked is exported.
export {}
