import type { FastifyPluginAsync, FastifyReply, FastifyRequest } from 'fastify'
import type { Decision, ShadowResult } from './index.js'
import type * as web from './web.js'

declare module 'fastify' {
  interface FastifyRequest {
    /** The decision of the last rate limit that the request met. */
    rateLimit?: Decision
    /** What each shadow limiter that the request has met would have done. */
    rateLimitShadows?: readonly ShadowResult[]
  }

  interface FastifyContextConfig {
    /** What this route has in place of the plugin's limits or options, or `false` for no limit. */
    sluicegate?: Settings | false | undefined
  }
}

type Args = [request: FastifyRequest, reply: FastifyReply]

export type { Refusal } from './web.js'
export type Limit = web.Limit<Args>
export type Limits = web.Limits<Args>
export type Hook = 'onRequest' | 'preParsing' | 'preValidation' | 'preHandler'

export interface Options extends web.Options<Args> {
  /** Answers a refused request as a route's handler would. The status and the headers are set already. */
  onRefused?: ((request: FastifyRequest, reply: FastifyReply, refusal: web.Refusal) => unknown) | undefined
}

export interface PluginOptions extends Options {
  /** Without any, only the routes whose `config.sluicegate` has some are limited. */
  limits?: Limits | undefined
  /**
   * When to decide: `onRequest` by default. A route's own hooks of that name run afterwards, and a request that fails at
   * an earlier step is not counted.
   */
  hook?: Hook | undefined
}

/** Options, or only their `limits`. */
export type Settings = PluginOptions | web.AnyLimiter | Extract<Limits, readonly unknown[]>

/**
 * A plugin that limits the routes and the 404s of the instance that registers it, and of those below. A route outside
 * that scope has only the limits of its own `config.sluicegate`, and none of the plugin's options.
 *
 * Where registrations nest, each applies. A route's `config` changes only the innermost, but `false` exempts it from all.
 *
 * Await `register`, so that a bad `config` throws as its route is added; otherwise it fails that route's requests. Outside
 * the plugin's scope, a bad `config` stops the server from starting if the route is added after the plugin has loaded.
 */
export const rateLimit: FastifyPluginAsync<Settings>

/**
 * Makes a hook for a route's own list, to follow another there: `preHandler: [authenticate, limit]`. With `count`,
 * register the plugin too, even with no limits, because only the plugin sees exceptions.
 */
export function rateLimitHook(
  limits: Limits,
  options?: Options,
): (request: FastifyRequest, reply: FastifyReply, ...rest: unknown[]) => void

/** Says that the attempt has failed, for `count`, whatever the response is. Call it before the response starts. */
export function markFailed(request: FastifyRequest): void

/** Says that the attempt has succeeded, for `count`, whatever the response is. Call it before the response starts. */
export function markSucceeded(request: FastifyRequest): void

// Only what is marked is exported.
export {}
