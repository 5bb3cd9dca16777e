// Real servers on loopback, from `make servers`.

import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'

const program = fileURLToPath(new URL('../../../target/debug/servers', import.meta.url))

/** They run until the test `t` ends, or else this process. `tell` takes kill, start, freeze or resume. */
export async function startServers(kind, t) {
  const child = spawn(program, [kind], { stdio: ['pipe', 'pipe', 'inherit'] })
  await once(child, 'spawn')
  child.unref()
  t?.after(() => child.stdin.end())
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  async function nextLine() {
    child.stdout.ref()
    const { value, done } = await lines.next()
    if (done) throw new Error(`the ${kind} servers have ended`)
    child.stdout.unref()
    return value
  }
  return {
    url: await nextLine(),
    tell(order) {
      child.stdin.write(`${order}\n`)
      return nextLine()
    },
  }
}

/** The URL of an empty store on those servers, whose local copy is empty too. */
export function freshUrl(url, timeout = '30s') {
  return `${url}${url.includes('?') ? '&' : '?'}prefix=sluicegate:${randomUUID()}:&timeout=${timeout}`
}
