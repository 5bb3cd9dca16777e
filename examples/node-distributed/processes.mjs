// The processes that the demo starts: its servers, and a Redis. They end when it does.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'

for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))

/**
 * @param {string} command
 * @param {string[]} args
 * @param {RegExp} ready What it prints when it is ready.
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {Promise<string>} That line.
 */
async function start(command, args, ready, env) {
  const child = spawn(command, args, {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  await once(child, 'spawn').catch((error) => {
    throw new Error(`could not start ${command} (${error.code}): is it installed?`)
  })
  process.on('exit', () => child.kill())
  const lines = []
  for await (const line of createInterface({ input: child.stdout })) {
    if (ready.test(line)) return line
    lines.push(line)
  }
  throw new Error([`${command} ended before it was ready`, ...lines].join('\n'))
}

/** @returns {Promise<number>} */
async function freePort() {
  const probe = createServer()
  await once(probe.listen(0, '127.0.0.1'), 'listening')
  const { port } = /** @type {import('node:net').AddressInfo} */ (probe.address())
  await once(probe.close(), 'close')
  return port
}

/** @returns {Promise<string>} The store's URL. */
export async function startRedis() {
  const port = await freePort()
  await start('redis-server', ['--bind', '127.0.0.1', '--port', `${port}`, '--save', ''], /ready to accept/i)
  // The demo's processes share one machine, and a busy moment there shouldn't count as an outage.
  return `redis://127.0.0.1:${port}?timeout=5s`
}

/**
 * @param {string} store
 * @returns {Promise<string>} The server's address.
 */
export function startServer(store) {
  const program = fileURLToPath(new URL('server.mjs', import.meta.url))
  return start(process.execPath, [program], /^http:/, { SLUICEGATE_STORE: store, PORT: '0' })
}
