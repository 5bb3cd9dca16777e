// The application of tests/http, on Next.js.

import * as adapter from 'sluicegate/next'
import { handle, readRoutes, toResponse } from './application.mjs'

const headersOf = (request) => Object.fromEntries(request.headers)
const answer = async (request) =>
  toResponse(await handle(headersOf(request), request.rateLimit, adapter, request))

let routes

/** The routes aren't known until it runs. */
export function handlerOf(path) {
  routes ??= readRoutes({
    headersOf,
    statusOf: (request, response) => response.status,
    ownRefusal: (request, context, { reason }) => new Response(`own ${reason}`, { status: 418 }),
  })
  const layers = routes.find((route) => route.path === path)?.layers
  if (layers === undefined) return () => new Response(null, { status: 404 })
  return layers.reduceRight((inner, layer) => adapter.rateLimit(...layer)(inner), answer)
}
