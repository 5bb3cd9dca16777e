'use strict'

/** @import { CallHandler, DynamicModule, ExecutionContext } from '@nestjs/common' */
/** @import * as api from '../../types/nestjs.js' */

const check = require('../check.js')
const { Inject, SetMetadata, UseGuards } = require('@nestjs/common')
const { ApplicationConfig } = require('@nestjs/core')
const { tap } = require('rxjs')
const { GATE_OPTIONS, Gate } = require('./gate.js')
const { AppLimits, DECLARED, SKIPPED } = require('./nestjs-limits.js')
const { onRejection, watchGuards } = require('./nestjs-rejection.js')
const { failPermits, markers } = require('./request-state.js')

/** The token of the `AppLimits`. Nest quotes it when the module is missing, so it says what to import. */
const APP_LIMITS = 'RateLimitModule.forRoot()'
/** Where `@UseGuards()` keeps its guards. */
const GUARDS = '__guards__'

/** @implements {api.RateLimitGuard} */
class RateLimitGuard {
  #limits

  /** @param {AppLimits} limits */
  constructor(limits) {
    this.#limits = limits
  }

  /** @type {api.RateLimitGuard['canActivate']} */
  async canActivate(context) {
    await this.#limits.beforeGuards(context)
    return true
  }
}
Inject(APP_LIMITS)(RateLimitGuard, undefined, 0)

/** Its dependency stops an application that has `@RateLimit()` but no module, and so would have no limit. */
class RateLimitDecorator {
  /** @returns {boolean} */
  canActivate() {
    return true
  }
}
Inject(APP_LIMITS)(RateLimitDecorator, undefined, 0)

class RateLimitModule {
  /** @type {typeof api.RateLimitModule.forRoot} */
  static forRoot(options) {
    return RateLimitModule.forRootAsync({ useFactory: () => options ?? {} })
  }

  /** @type {typeof api.RateLimitModule.forRootAsync} */
  static forRootAsync(options) {
    check.options(options, ['imports', 'inject', 'useFactory'])
    const useFactory = check.callback('useFactory', options?.useFactory)
    /** @type {(config: ApplicationConfig, ...injected: unknown[]) => Promise<AppLimits>} */
    const start = async (config, ...injected) => install(config, new AppLimits(await useFactory(...injected)))
    return {
      module: RateLimitModule,
      global: true,
      imports: options.imports ?? [],
      providers: [
        { provide: APP_LIMITS, inject: [ApplicationConfig, ...(options.inject ?? [])], useFactory: start },
      ],
      exports: [APP_LIMITS],
    }
  }
}

/**
 * Adds a guard and an interceptor ahead of every `APP_GUARD` and `APP_INTERCEPTOR`, which could end a request uncounted.
 *
 * @param {ApplicationConfig} config
 * @param {AppLimits} limits
 * @returns {AppLimits}
 */
function install(config, limits) {
  const guard = new RateLimitGuard(limits)
  watchGuards()
  config.addGlobalGuard({
    canActivate(context) {
      if (context.getType() === 'http')
        onRejection(context.getArgByIndex(0), () => limits.afterRejection(context))
      return hasOwnGuard(context) || guard.canActivate(context)
    },
  })
  config.addGlobalInterceptor({
    async intercept(/** @type {ExecutionContext} */ context, /** @type {CallHandler} */ next) {
      await limits.afterGuards(context)
      if (context.getType() !== 'http') return next.handle()
      return next.handle().pipe(tap({ error: () => failPermits(ownerOf(context.getArgByIndex(0))) }))
    },
  })
  return limits
}

/**
 * @param {ExecutionContext} context
 * @returns {boolean} Whether the route says where its limits come among its guards.
 */
function hasOwnGuard(context) {
  const targets = [context.getClass(), context.getHandler()]
  return targets.some((target) => Reflect.getMetadata(GUARDS, target)?.includes(RateLimitGuard))
}

/** @type {typeof api.RateLimit} */
function RateLimit(limits, options) {
  // The real gate needs the module's options, but a mistake is best reported here.
  new Gate(limits, options)
  const declaration = { limits, options: check.options(options, GATE_OPTIONS) }
  /** @type {(target: object, key?: string | symbol, descriptor?: PropertyDescriptor) => void} */
  const decorate = (target, key, descriptor) => {
    const owner = descriptor?.value ?? target
    // Decorators are applied from the bottom up.
    Reflect.defineMetadata(DECLARED, [declaration, ...(Reflect.getMetadata(DECLARED, owner) ?? [])], owner)
    Reflect.apply(UseGuards(RateLimitDecorator), undefined, [target, key, descriptor])
  }
  return decorate
}

/** @type {typeof api.SkipRateLimit} */
function SkipRateLimit() {
  return SetMetadata(SKIPPED, true)
}

/** @type {(request: { raw?: object }) => object} Node's own request, on either platform. */
const ownerOf = (request) => request.raw ?? request

const { markFailed, markSucceeded } = markers(
  (/** @type {object} */ request) => 'headers' in request && ownerOf(/** @type {object} */ (request)),
  'the request that @Req() gives',
)

module.exports = { RateLimit, RateLimitGuard, RateLimitModule, SkipRateLimit, markFailed, markSucceeded }
