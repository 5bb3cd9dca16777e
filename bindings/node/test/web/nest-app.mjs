// Making a NestJS application without decorator syntax, which Node lacks.

import { Controller, Module, Req, Res } from '@nestjs/common'
import { NestFactory } from '@nestjs/core'

export const PLATFORMS = {
  async express(trustProxy = false) {
    const adapter = new (await import('@nestjs/platform-express')).ExpressAdapter()
    adapter.set('trust proxy', trustProxy)
    return adapter
  },
  fastify: async (trustProxy = false) =>
    new (await import('@nestjs/platform-fastify')).FastifyAdapter({ trustProxy }),
}

/** Each route is its decorators from the top down, and then a function of the request and the response. */
export function controller(decorators, ...routes) {
  class Routes {}
  for (const [name, route] of routes.entries()) {
    const descriptor = { value: (...args) => route.at(-1)(...args) }
    Object.defineProperty(Routes.prototype, name, descriptor)
    Req()(Routes.prototype, `${name}`, 0)
    Res({ passthrough: true })(Routes.prototype, `${name}`, 1)
    Reflect.decorate(route.slice(0, -1), Routes.prototype, `${name}`, descriptor)
  }
  return Reflect.decorate([Controller(), ...decorators], Routes)
}

export function createApp(metadata, platform) {
  const root = Reflect.decorate([Module(metadata)], class AppModule {})
  return NestFactory.create(root, platform, {
    logger: false,
    abortOnError: false,
    forceCloseConnections: true,
  })
}
