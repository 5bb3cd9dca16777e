// The stores that tests run on, and the two forms of each operation.

import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import { Store } from 'sluicegate'
import { freshUrl, startServers } from './servers.mjs'

const folder = mkdtempSync(join(tmpdir(), 'sluicegate-node-'))
process.on('exit', () => rmSync(folder, { recursive: true }))
let made = 0

/** A path that nothing has used. */
export const freshPath = () => join(folder, String(made++))

// Nothing here, and no program that it starts, may reach the user's own default store.
process.env.SLUICEGATE_STORE = `shared://${freshPath()}?size=1MB`

/** For each kind of local store, makes the URL of an empty one that other threads can open too. */
export const STORE_URLS = {
  memory: () => `memory://test-${made++}?size=4MB`,
  shared: () => `shared://${freshPath()}?size=4MB`,
}

let redis

/** The URL of an empty store on the one Redis that a file's tests share. */
export const redisUrl = async () => freshUrl((await (redis ??= startServers('redis'))).url)

/** For each kind of store, gives or promises the URL of an empty one. */
export const ALL_STORE_URLS = { ...STORE_URLS, redis: redisUrl }

export const START = 1_800_000_000_000_000

export function manualStore(url = STORE_URLS.memory()) {
  const store = new Store(`${url}&clock=manual`)
  store.setTime(START)
  return store
}

/** Each calls `target.name(...args)` in one of its forms, and gives a promise. */
export const FORMS = {
  async(target, name, ...args) {
    let answer
    try {
      answer = target[name](...args)
    } catch (cause) {
      throw new Error(`${name} threw, where it should reject`, { cause })
    }
    if (!(answer instanceof Promise)) throw new Error(`${name} gave no promise`)
    return answer
  },
  async sync(target, name, ...args) {
    const answer = target[`${name}Sync`](...args)
    if (answer instanceof Promise) throw new Error(`${name}Sync gave a promise`)
    return answer
  },
}

/** Runs `body({ store, call })` on each kind of store, under a manual clock, in each form. */
export function testEverywhere(title, body) {
  for (const [kind, makeUrl] of Object.entries(ALL_STORE_URLS)) {
    for (const [form, call] of Object.entries(FORMS)) {
      test(`${title} (${kind}, ${form})`, async () => body({ store: manualStore(await makeUrl()), call }))
    }
  }
}
