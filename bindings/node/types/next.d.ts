import type { Decision, ShadowResult } from './index.js'
import type * as web from './web.js'

/** The second argument of a route handler. */
export interface RouteContext {
  params: Promise<Record<string, string | string[] | undefined>>
}

type Args<R> = [request: R, context: RouteContext]

export type { Refusal } from './web.js'
export type Limit<R extends Request = Request> = web.Limit<Args<R>>
export type Limits<R extends Request = Request> = web.Limits<Args<R>>

/** A `count` function gets the response that is to be sent, so it must read a body from a clone. */
export interface Options<R extends Request = Request> extends web.Options<
  Args<R>,
  [request: R, response: Response]
> {
  /** Gives the response to a refused request, or throws. The headers are added to it. */
  onRefused?:
    ((request: R, context: RouteContext, refusal: web.Refusal) => Response | Promise<Response>) | undefined
}

/** A request with the decision of the last rate limit that it met, and what each shadow limiter would have done. */
export type LimitedRequest<R extends Request = Request> = R & {
  rateLimit?: Decision
  rateLimitShadows?: readonly ShadowResult[]
}

/** Wraps a route handler. */
export type Wrapper<R extends Request = Request> = <Own extends R = R, Context = RouteContext>(
  handler: (request: LimitedRequest<Own>, context: Context) => Response | Promise<Response>,
) => (request: Own, context: Context) => Promise<Response>

/** Makes a wrapper for route handlers. Write `rateLimit<NextRequest>` if your functions need more than a `Request`. */
export function rateLimit<R extends Request = Request>(limits: Limits<R>, options?: Options<R>): Wrapper<R>

/** Says that the attempt has failed, for `count`, whatever the response is. Call it before the response starts. */
export function markFailed(request: Request): void

/** Says that the attempt has succeeded, for `count`, whatever the response is. Call it before the response starts. */
export function markSucceeded(request: Request): void

// Only what is marked is exported.
export {}
