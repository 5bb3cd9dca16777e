import type { CanActivate, DynamicModule, ExecutionContext, FactoryProvider } from '@nestjs/common'
import type * as web from './web.js'

/** The platform's own request and response. As in Nest itself, they are `any` until you annotate them. */
type Args = [request: any, response: any]

export type { Refusal } from './web.js'
export type Limit = web.Limit<Args>
export type Limits = web.Limits<Args>

export interface Options extends web.Options<Args> {
  /** Throws an exception for a refused request, or answers it. The status and the headers are set already. */
  onRefused?: ((request: any, response: any, refusal: web.Refusal) => unknown) | undefined
}

/** `trustedProxies`, `headers`, `message` and `onRefused` are also the defaults of each `@RateLimit()`. */
export interface ModuleOptions extends Options {
  /** For every route. Without any, only the routes that have `@RateLimit()` are limited. */
  limits?: Limits | undefined
}

export interface AsyncModuleOptions {
  imports?: DynamicModule['imports']
  inject?: FactoryProvider['inject']
  useFactory: (...injected: any[]) => ModuleOptions | Promise<ModuleOptions>
}

/**
 * Import it once, in the root module. A limit is decided before all guards, or after them if one of its functions reads
 * something that a guard may set, such as `request.user`. A request that a guard rejects is counted either way.
 *
 * Before the guards, a function gets a proxy of the request that notes what it reads. A limit waits for the guards if a
 * function reads a missing property, or an object such as `request.session`. It doesn't wait for what the client sent
 * (`body`, `rawBody`, `headers`, `rawHeaders`, `query`, `params`, `cookies`, `signedCookies`, `ips`, `subdomains`) or for
 * the platform's own objects (`app`, `server`, `socket`, `connection`, `route`, `routeOptions`). A limit also waits if a
 * function reads nothing from the request and throws or, except for `skip`, gives `undefined`.
 *
 * If some limits of one array wait, its in-flight limits wait too, and the others have counted a request that a later one
 * refuses. If a function fails for a request that a guard has rejected, the key is the client's address, the cost is 1,
 * `skip` is false, and no limiter is chosen.
 *
 * With `count`, an exception from a handler, a pipe or an interceptor is a failure, and a guard's rejection goes by its
 * response. Nest has no hook for a rejection, so the module wraps `GuardsConsumer.prototype.tryActivate`.
 */
export class RateLimitModule {
  static forRoot(options?: ModuleOptions): DynamicModule
  static forRootAsync(options: AsyncModuleOptions): DynamicModule
}

/** Puts a route's limits at one place among its guards: `@UseGuards(AuthGuard, RateLimitGuard)`. Most routes don't need it. */
export class RateLimitGuard implements CanActivate {
  canActivate(context: ExecutionContext): Promise<boolean>
}

/** Adds limits to a controller or a handler. Those of the module and the controller apply as well. */
export function RateLimit(limits: Limits, options?: Options): ClassDecorator & MethodDecorator

/** Exempts a controller from the module's limits, or a handler from those and its controller's. */
export function SkipRateLimit(): ClassDecorator & MethodDecorator

/** Says that the attempt has failed, for `count`, whatever the response is. Call it before the response starts. */
export function markFailed(request: object): void

/** Says that the attempt has succeeded, for `count`, whatever the response is. Call it before the response starts. */
export function markSucceeded(request: object): void

// Only what is marked is exported.
export {}
