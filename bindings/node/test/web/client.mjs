// Serving an application on loopback for the length of a test, and asking it things.

import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { connect } from 'node:net'
import { setTimeout } from 'node:timers/promises'
import { Limiter } from 'sluicegate'
import { manualStore } from '../stores.mjs'

export const CLIENT = '127.0.0.1'

export const limiterOf = (rules, name = 'api') => new Limiter(name, rules, { store: manualStore() })

export const keysOf = (limiter) => [...limiter.keysSync()].sort()

export function clientOf(port) {
  async function get(path = '/', headers = {}, method = 'GET') {
    const response = await fetch(`http://${CLIENT}:${port}${path}`, { headers, method })
    return { status: response.status, headers: response.headers, body: await response.text() }
  }

  async function statuses(...paths) {
    const answers = []
    for (const path of paths) answers.push((await get(path)).status)
    return answers
  }

  return { get, statuses }
}

export async function serve(t, listener) {
  const server = createServer(listener).listen(0, CLIENT)
  await once(server, 'listening')
  t.after(() => server.close().closeAllConnections())
  const { port } = server.address()

  /** Sends requests down one connection, and gives a function that hangs up and waits for the server to know. */
  async function pipeline(...paths) {
    const client = connect(port, CLIENT)
    const [socket] = await once(server, 'connection')
    client.write(paths.map((path) => `GET ${path} HTTP/1.1\r\nHost: test\r\n\r\n`).join(''))
    return () => new Promise((resolve) => socket.once('close', resolve) && client.destroy())
  }

  return { ...clientOf(port), pipeline }
}

/** Less than a lease time, so that a slot which is never released doesn't come back in time. */
export async function until(condition) {
  const deadline = Date.now() + 20_000
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `it never came true: ${condition}`)
    await setTimeout(5)
  }
}
