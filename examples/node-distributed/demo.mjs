// Starts several servers on one Redis, loads them, and prints what each admitted: demo.mjs [STORE_URL]

import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { Agent, get } from 'node:http'
import { Store } from 'sluicegate'
import { startRedis, startServer } from './processes.mjs'

const SERVERS = 3
const CONNECTIONS = 4
const LEAST_MS = 1000
const LEAST_REQUESTS = 100

const agent = new Agent({ keepAlive: true })
// A new user for each run, since a Redis of your own remembers the last.
const headers = { 'x-user': randomUUID() }

/**
 * @param {string} url
 * @returns {Promise<boolean>}
 */
async function isAdmitted(url) {
  const [response] = await once(get(url, { agent, headers }), 'response')
  await once(response.resume(), 'end')
  if (![200, 429].includes(response.statusCode)) throw new Error(`${url} answered ${response.statusCode}`)
  return response.statusCode === 200
}

/**
 * Keeps a server's connections busy.
 *
 * @param {string} url
 * @returns {Promise<{ admitted: number, sent: number }>}
 */
async function load(url) {
  const end = performance.now() + LEAST_MS
  const tally = { admitted: 0, sent: 0 }
  const connection = async () => {
    while (performance.now() < end || tally.sent < LEAST_REQUESTS) {
      tally.sent++
      if (await isAdmitted(url)) tally.admitted++
    }
  }
  await Promise.all(Array.from({ length: CONNECTIONS }, connection))
  return tally
}

/**
 * Loads every server at once, and prints a row for each.
 *
 * @param {string} title
 * @param {string[]} urls
 * @param {(seconds: number) => number} limit The most that the rule admits in that time.
 * @returns {Promise<void>}
 */
async function show(title, urls, limit) {
  const start = performance.now()
  const tallies = await Promise.all(urls.map(load))
  const seconds = (performance.now() - start) / 1000
  const total = tallies.reduce((a, b) => ({ admitted: a.admitted + b.admitted, sent: a.sent + b.sent }))
  /** @type {(tally: typeof total) => string} */
  const row = ({ admitted, sent }) => `${String(admitted).padStart(5)} of ${String(sent).padStart(5)}`

  console.log(`\n${title}`)
  tallies.forEach((tally, index) => console.log(`  server ${index + 1} ${row(tally)} requests admitted`))
  console.log(`  together ${row(total)} in ${seconds.toFixed(2)} s, when the rule allows ${limit(seconds)}`)
  if (total.admitted > limit(seconds)) throw new Error('the servers admitted more than the limit')
}

try {
  const url = process.argv[2] ?? (await startRedis())
  const store = new Store(url)
  await store.ping()
  const servers = await Promise.all(Array.from({ length: SERVERS }, () => startServer(url)))
  console.log(`${SERVERS} servers count in ${store.url}`)

  await show(
    'One counter: 100 a minute',
    servers.map((server) => `${server}/counter`),
    (seconds) => 100 * Math.ceil(seconds / 60),
  )
  await show(
    'One token bucket: 20 at once, then 50 a second',
    servers.map((server) => `${server}/bucket`),
    (seconds) => 20 + Math.floor(50 * seconds),
  )
  process.exit(0)
} catch (error) {
  console.error(`error: ${/** @type {Error} */ (error).message}`)
  process.exit(1)
}
