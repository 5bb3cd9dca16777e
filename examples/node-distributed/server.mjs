// One server of a fleet. Start as many as you like with the same SLUICEGATE_STORE, on any machines.

import { createServer } from 'node:http'
import { Limiter } from 'sluicegate'

const limiters = new Map([
  ['/counter', new Limiter('counter', '100/minute fixed_window')],
  ['/bucket', new Limiter('bucket', '50/second token_bucket burst=20')],
])

const server = createServer(async (request, response) => {
  const limiter = limiters.get(request.url ?? '')
  if (limiter === undefined) return response.writeHead(404).end()

  // A real service takes the key from a login that it has checked, or from `clientKey`.
  const decision = await limiter.consume(String(request.headers['x-user'] ?? 'anonymous'))
  response.writeHead(decision.allowed ? 200 : 429, decision.headers()).end()
})

server.listen(Number(process.env.PORT ?? 0), '127.0.0.1', () => {
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address())
  console.log(`http://127.0.0.1:${port}`)
})
